//! Judges growth by the work that was done, for captures that are not evenly spaced.

use crate::growth::series::{gains, rise};
use serde::{Deserialize, Serialize};

/// Over the last third of the work, a leak gains more than this share of its whole growth.
const RESTING: f64 = 0.05;
/// Over the later half of the work, a leak gains at least this share of its whole growth.
const STEADY: f64 = 0.4;

/// How much a process had done at each capture. It is empty where that is not known.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub done: Vec<f64>,
    /// It counts requests. Otherwise it is seconds, in which the process may have been idle.
    pub is_requests: bool,
}

impl Work {
    pub(super) fn has_stopped(&self, series: &[i64]) -> bool {
        self.is_requests && self.share_after(2.0 / 3.0, series).is_some_and(|share| share <= RESTING)
    }

    /// It rose at every capture, and if its gains fell, so did the work between the captures.
    pub(super) fn keeps_pace(&self, series: &[i64]) -> bool {
        gains(series, 1).iter().all(|&gain| gain > 0) && self.share_after(0.5, series).is_some_and(|it| it >= STEADY)
    }

    /// The share of a series' rise that came after this part of the work, if it grew evenly between two captures.
    fn share_after(&self, part: f64, series: &[i64]) -> Option<f64> {
        let (first, last) = self.done.first().zip(self.done.last()).filter(|_| self.done.len() == series.len())?;
        let mark = first + (last - first) * part;
        let next = self.done.iter().position(|&done| done > mark).filter(|&next| next > 0 && rise(series) > 0)?;
        let within = (self.done[next] - mark) / (self.done[next] - self.done[next - 1]);
        Some((rise(&series[next..]) as f64 + within * (series[next] - series[next - 1]) as f64) / rise(series) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(done: [u32; 5], is_requests: bool, series: [i64; 5]) -> (bool, bool) {
        let work = Work { done: done.map(f64::from).into(), is_requests };
        (work.keeps_pace(&series), work.has_stopped(&series))
    }

    #[test]
    fn gains_that_fall_with_the_work_are_a_leaks() {
        assert_eq!(judge([0, 100, 190, 200, 205], true, [7, 107, 197, 207, 212]), (true, false));
        assert_eq!(judge([0, 50, 100, 150, 200], true, [7, 107, 197, 207, 212]), (false, true));
    }

    #[test]
    fn a_rest_counts_only_if_requests_were_served() {
        assert_eq!(judge([0, 10, 20, 30, 90], true, [0, 10, 20, 30, 30]), (false, true));
        assert_eq!(judge([0, 10, 20, 30, 90], false, [0, 10, 20, 30, 30]), (false, false));
        assert_eq!(judge([0, 10, 20, 30, 30], true, [0, 10, 20, 30, 30]), (false, false));
    }

    #[test]
    fn nothing_is_said_where_the_work_is_not_known() {
        assert!(!Work::default().keeps_pace(&[1, 2, 3]) && judge([5; 5], true, [1, 2, 3, 4, 5]) == (false, false));
    }
}
