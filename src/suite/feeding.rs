//! The rule that tells a suite's leak from what it loads and memoises.

use crate::growth::noise::NOTABLE_BYTES;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Four examples in one process are the fewest that show a habit.
const MIN_REPEATS: u32 = 3;
/// A holder that only some examples feed must have been fed this often.
const MANY_REPEATS: u32 = 19;
/// Examples that each memoise a small thing of their own keep less than this.
pub(super) const MIN_BYTES: u64 = 16 << 10;

/// How the examples of one file, or of several, fed one holder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feeding {
    /// The examples that ran, in the earlier half and in the later.
    pub ran: [u32; 2],
    /// Those of them that made something that the holder still has.
    pub fed: [u32; 2],
    /// The same without the first in each process, which may only have memoised.
    pub repeats: u32,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Judgement {
    Leak,
    Unsure,
    Slowing,
    Harmless,
}

impl Feeding {
    /// `places` are those of the examples that fed it among the `ran`.
    pub fn new(ran: u32, places: impl Iterator<Item = u32>, bytes: u64) -> Self {
        let mut fed = [0; 2];
        places.for_each(|place| fed[usize::from(place >= ran / 2)] += 1);
        Self { ran: [ran / 2, ran - ran / 2], fed, repeats: (fed[0] + fed[1]).saturating_sub(1), bytes }
    }

    /// Adds another process's.
    pub fn add(&mut self, other: &Self) {
        for half in 0..2 {
            self.ran[half] += other.ran[half];
            self.fed[half] += other.fed[half];
        }
        self.repeats += other.repeats;
        self.bytes += other.bytes;
    }

    /// `self` covers all the files that fed the holder. With none, it grew and gained no object.
    pub fn judge(&self, files: &BTreeMap<String, Self>) -> Judgement {
        let habits = files.values().filter(|file| file.is_habit());
        let by_file = habits.clone().filter(|file| file.repeats >= MIN_REPEATS).map(|file| file.bytes).sum::<u64>();
        let goes_on = self.fed[1] * 2 >= self.fed[0];
        let is_repeated = self.repeats >= MIN_REPEATS;
        if by_file >= MIN_BYTES || (goes_on && self.repeats >= MANY_REPEATS && self.bytes >= NOTABLE_BYTES as u64) {
            Judgement::Leak
        } else if files.is_empty()
            || habits.clone().any(|file| file.repeats > 0 && file.bytes >= NOTABLE_BYTES as u64)
            || (goes_on && is_repeated && self.bytes >= NOTABLE_BYTES as u64)
        {
            Judgement::Unsure
        } else if !goes_on && is_repeated && self.bytes >= MIN_BYTES {
            Judgement::Slowing
        } else {
            Judgement::Harmless
        }
    }

    /// Two in three fed it, early and late. Some examples of any file are skipped, or take another way.
    fn is_habit(&self) -> bool {
        (0..2).all(|half| self.fed[half] * 3 >= self.ran[half] * 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(ran: u32, places: impl Iterator<Item = u32>, bytes: u64) -> Judgement {
        let file = Feeding::new(ran, places, bytes);
        file.judge(&[(String::new(), file.clone())].into())
    }

    #[test]
    fn what_each_example_feeds_is_a_leak_unless_it_is_tiny() {
        assert_eq!(judge(4, 0..4, 40_000), Judgement::Leak);
        assert_eq!(judge(40, 0..40, 4000), Judgement::Harmless);
    }

    #[test]
    fn what_the_first_examples_fill_is_a_cache() {
        assert_eq!(judge(40, 0..1, 9_000_000), Judgement::Harmless);
        assert_eq!(judge(40, 0..12, 9_000_000), Judgement::Slowing);
    }

    #[test]
    fn what_some_examples_feed_must_be_large_and_go_on() {
        assert_eq!(judge(400, (0..400).step_by(10), 2_000_000), Judgement::Leak);
        assert_eq!(judge(400, (0..400).step_by(10), 200_000), Judgement::Harmless);
        assert_eq!(judge(400, (0..400).step_by(50), 2_000_000), Judgement::Unsure);
        assert_eq!(judge(2, 0..2, 2_000_000), Judgement::Unsure);
    }

    #[test]
    fn what_each_of_many_processes_memoises_is_no_leak() {
        let mut file = Feeding::default();
        (0..8).for_each(|_| file.add(&Feeding::new(1, 0..1, 500_000)));
        assert_eq!(file.judge(&[(String::new(), file.clone())].into()), Judgement::Harmless);
    }
}
