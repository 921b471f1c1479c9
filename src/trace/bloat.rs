//! Requests that raise their process's RSS: by how much, and at which line.

use super::Request;
use serde::{Deserialize, Serialize};

const MB: u64 = 1 << 20;
/// The allocator gives back and takes again this much all the time, so a smaller rise counts only above the last high.
const RIPPLE: u64 = 4 * MB;
/// A request that adds this much has its route traced next time.
pub(super) const WORTH_A_TRACE: u64 = 20 * MB;
/// An endpoint bloats if one of its requests added this much.
const BLOAT: u64 = 50 * MB;
/// Up to this much is put down to the code that a first request loads.
const LOADING: u64 = 100 * MB;
/// Buffers explain a rise if they came to at least one part in this many of it.
const EXPLAINING: u64 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RssGrowth {
    pub total: u64,
    pub max: u64,
}

/// What the system says as a request begins or ends, in bytes.
#[derive(Clone, Copy)]
pub struct Pages {
    pub rss: u64,
    pub highest_rss: u64,
    /// What the calling thread has had the system map in, since it started.
    pub touched: u64,
}

impl Pages {
    /// A thread is given only what it touched itself, so a request is not blamed for its neighbour. `high` is the most
    /// that the process had at the end of any request before.
    pub fn growth_since(self, before: Self, high: &mut u64) -> u64 {
        let top = if self.highest_rss > before.highest_rss { self.highest_rss.max(self.rss) } else { self.rss };
        let growth = top.saturating_sub(before.rss).min(self.touched.saturating_sub(before.touched));
        let above_high = self.rss.saturating_sub(before.rss.max(*high));
        *high = self.rss.max(*high);
        if growth < RIPPLE { growth.min(above_high) } else { growth }
    }
}

impl RssGrowth {
    pub(super) fn of(request: &Request, is_first: bool) -> Self {
        let is_loading = is_first && request.loaded_code && request.rss_growth < LOADING;
        let growth = if is_loading { 0 } else { request.rss_growth };
        Self { total: growth, max: growth }
    }

    pub(super) fn merge(&mut self, other: Self) {
        *self = Self { total: self.total.saturating_add(other.total), max: self.max.max(other.max) };
    }

    pub(super) fn bloat(self) -> Option<u64> {
        (self.max >= BLOAT).then_some(self.max)
    }
}

/// Whether a request that allocated this many bytes can be like one that raised RSS by `growth`.
pub(super) fn explains(allocated: u64, growth: u64) -> bool {
    allocated >= growth / EXPLAINING
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is RSS, the highest RSS and what was touched, in MB.
    fn growth(before: [u64; 3], after: [u64; 3], high: u64) -> u64 {
        let pages = |[rss, highest, touched]: [u64; 3]| Pages {
            rss: rss * MB,
            highest_rss: highest * MB,
            touched: touched * MB,
        };
        pages(after).growth_since(pages(before), &mut (high * MB)) / MB
    }

    #[test]
    fn a_request_is_given_the_rise_that_it_touched() {
        assert_eq!(growth([200, 200, 0], [500, 500, 310], 200), 300);
        assert_eq!(growth([200, 200, 0], [500, 500, 1], 200), 1, "a bystander");
        assert_eq!(growth([200, 200, 0], [200, 200, 80], 200), 0, "pages that were copied after a fork");
        assert_eq!(growth([200, 200, 0], [205, 500, 300], 200), 300, "a peak that was given back");
    }

    #[test]
    fn a_small_rise_counts_only_above_the_last_high() {
        assert_eq!(growth([200, 400, 0], [203, 400, 3], 202), 1);
        assert_eq!(growth([200, 400, 0], [260, 400, 60], 400), 60);
    }
}
