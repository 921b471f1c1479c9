//! Whether a live process's captures give cause to sample its `malloc`.

use super::growth::{LIVE_BYTES, unexplained};
use crate::native::Memory;

/// Sampling goes on for at least this many captures, so that it has something to show.
const MIN_CAPTURES: usize = 6;
/// Steady growth has half of its gain in its later half. With less than this share there, it has stopped.
const LATE_SHARE: f64 = 0.2;
/// Older captures are thinned to this many, so a process of any age takes bounded memory.
const MAX_KEPT: usize = 16;

/// Native memory is suspect once it has gained what a leak must, until it stops gaining. Both are measured over all the
/// captures since it was last cleared, so a leak of any speed qualifies in the end.
#[derive(Default)]
pub struct Suspicion {
    /// Each with its number.
    kept: Vec<(usize, Memory)>,
    /// The number of the capture that raised it.
    raised_at: Option<usize>,
}

impl Suspicion {
    /// Takes the next capture's figures, and gives whether native memory is suspect now.
    pub fn after(&mut self, memory: Memory) -> bool {
        let number = self.kept.last().map_or(0, |(number, _)| number + 1);
        if self.kept.len() == MAX_KEPT {
            let span = |at: usize| self.kept[at + 1].0 - self.kept[at - 1].0;
            self.kept.remove((1..MAX_KEPT - 1).min_by_key(|&at| span(at)).unwrap_or(1));
        }
        let gain = |from: Option<&(usize, Memory)>| from.map_or(0.0, |(_, then)| unexplained(then, &memory));
        let (whole, late) = (gain(self.kept.first()), gain(self.kept.iter().rfind(|(at, _)| at * 2 <= number)));
        match self.raised_at {
            None if whole > LIVE_BYTES as f64 => self.raised_at = Some(number),
            Some(at) if number >= at + MIN_CAPTURES && late <= LATE_SHARE * whole.max(LIVE_BYTES as f64) => {
                *self = Self { kept: vec![(0, memory)], raised_at: None };
                return false;
            }
            _ => {}
        }
        self.kept.push((number, memory));
        self.raised_at.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The captures after which it is suspect.
    fn suspect(kilobytes: impl Fn(i64) -> i64) -> Vec<i64> {
        let mut suspicion = Suspicion::default();
        let memory = |at| Memory { native_in_use: Some(kilobytes(at) << 10), ..Memory::default() };
        let captures = (0..200).filter(|&at| suspicion.after(memory(at))).collect();
        assert!(suspicion.kept.len() <= MAX_KEPT);
        captures
    }

    #[test]
    fn a_leak_stays_suspect_from_when_it_passes_the_floor() {
        assert_eq!(suspect(|at| at * 5000), Vec::from_iter(1..200));
        assert_eq!(suspect(|at| at * 100), Vec::from_iter(41..200));
    }

    #[test]
    fn noise_is_never_suspect_and_warming_up_is_cleared() {
        assert!(suspect(|at| at % 3 * 1500).is_empty());
        assert_eq!(suspect(|at| at.min(2) * 20_000), Vec::from_iter(1..7));
    }
}
