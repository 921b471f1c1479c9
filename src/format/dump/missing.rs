//! Tells a dump that lost its end from one whose process went on running while it was written.
//!
//! Both refer to objects that they do not have. Ruby writes each page's objects in the order of their addresses, so a
//! cut leaves references to the slots after the last line's, and to pages of which there is no line at all. Another
//! thread leaves them anywhere, but seldom in the former, because those slots were the last that Ruby looked at.

use super::addresses::{AFTER_LAST, UNSEEN};

/// No threads make more than one in this many references miss.
const REFERENCES_PER_MISSING: usize = 50;

/// The references of reachable objects that lead nowhere, by where they point.
#[derive(Default)]
pub(super) struct Missing {
    after_last: usize,
    unseen: usize,
    between: usize,
}

impl Missing {
    #[cold]
    pub fn note(&mut self, target: u32) {
        match target {
            AFTER_LAST => self.after_last += 1,
            UNSEEN => self.unseen += 1,
            _ => self.between += 1,
        }
    }

    pub fn shows_cut(&self, references: usize, threads: usize) -> bool {
        let beyond = self.after_last + self.unseen;
        let is_unexplained = beyond > self.between && (threads <= 1 || self.after_last > 0);
        is_unexplained || beyond + self.between > references / REFERENCES_PER_MISSING
    }
}
