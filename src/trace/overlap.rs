//! Keeps the requests that two sets of totals both have from being compared with themselves.

use super::{Endpoint, Histogram, Settled, Totals};

/// A time may lose its last digits in a file.
const SAME_MOMENT: f64 = 2e-6;

impl Totals {
    /// Itself and `earlier`, with no request in both. The earlier keep what they share, unless the later have no other
    /// requests and they do.
    ///
    /// `shared` is the sum of the files that both were read from. Without any, one side may still be the other as it
    /// stood before.
    pub fn apart_from(&self, earlier: &Self, shared: &Self) -> [Settled; 2] {
        let mut sides = [self.clone(), earlier.clone()];
        let nested = [(self, earlier), (earlier, self)].into_iter().find(|(whole, part)| whole.grew_from(part));
        let shared = nested.map_or(shared, |(_, part)| part);
        let has_more = |side: &Self| side.all_requests() > shared.all_requests();
        sides[usize::from(!has_more(self) && has_more(earlier))].subtract(shared);
        sides.map(|side| side.settled())
    }

    /// Both begin with the same request, and it has all that `part` has, and more.
    fn grew_from(&self, part: &Self) -> bool {
        self.period.zip(part.period).is_some_and(|(ours, theirs)| (ours.0 - theirs.0).abs() < SAME_MOMENT)
            && self.all_requests() > part.all_requests()
            && part.endpoints.iter().all(|(name, part)| self.endpoints.get(name).is_some_and(|it| it.contains(part)))
    }

    fn all_requests(&self) -> u64 {
        self.endpoints.values().map(Endpoint::requests).fold(0, u64::saturating_add)
    }

    fn subtract(&mut self, part: &Self) {
        self.endpoints.retain(|name, endpoint| {
            let Some(part) = part.endpoints.get(name) else { return true };
            endpoint.subtract(part);
            endpoint.requests() > 0
        });
    }
}

impl Endpoint {
    fn histograms(&self) -> [&Histogram; 4] {
        [&self.duration_micros, &self.gc_micros, &self.allocations, &self.bytes]
    }

    fn contains(&self, part: &Self) -> bool {
        self.histograms().into_iter().zip(part.histograms()).all(|(ours, theirs)| ours.contains(theirs))
            && part.first.as_ref().is_none_or(|part| self.first.as_ref().is_some_and(|first| first.contains(part)))
    }

    fn subtract(&mut self, part: &Self) {
        let ours = [&mut self.duration_micros, &mut self.gc_micros, &mut self.allocations, &mut self.bytes];
        ours.into_iter().zip(part.histograms()).for_each(|(ours, theirs)| ours.subtract(theirs));
        self.unwatched = self.unwatched.saturating_sub(part.unwatched);
        self.collections.subtract(&part.collections);
        self.spans.subtract(&part.spans);
        // No request that is left has raised RSS by more than all of them have.
        self.rss_growth.total = self.rss_growth.total.saturating_sub(part.rss_growth.total);
        self.rss_growth.max = self.rss_growth.max.min(self.rss_growth.total);
        if let Some((first, part)) = self.first.as_mut().zip(part.first.as_ref()) {
            first.subtract(part);
        }
        self.first.take_if(|first| first.requests() == 0);
    }
}
