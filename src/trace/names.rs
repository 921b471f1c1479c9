use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

/// What overflowed a table. It is shown like any other row, so that totals still add up.
pub const OTHER: &str = "(other)";
const MAX_NAME_BYTES: usize = 200;

pub type Name = Arc<str>;

/// A name in the text of a file, which is copied only if it has an escape.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Quoted<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Quoted<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A [`Name`] or a [`Quoted`].
pub trait Text: Deref<Target = str> {}
impl<T: Deref<Target = str>> Text for T {}

/// The part of a name that is kept.
pub fn clip(name: &str) -> &str {
    let end = (0..=name.len().min(MAX_NAME_BYTES)).rev().find(|&end| name.is_char_boundary(end));
    &name[..end.unwrap_or(0)]
}

/// Stores each name once, however many endpoints use it.
#[derive(Clone, Debug, Default)]
pub(super) struct Names(FxHashSet<Name>);

impl Names {
    pub fn intern(&mut self, name: &str) -> Name {
        let name = clip(name);
        self.0.get(name).cloned().unwrap_or_else(|| {
            // Before the table grows, it drops the names whose rows were folded away.
            if self.0.len() == self.0.capacity() {
                self.0.retain(|name| Arc::strong_count(name) > 1);
                self.0.reserve(self.0.len() / 2);
            }
            let name = Name::from(name);
            self.0.insert(name.clone());
            name
        })
    }
}
