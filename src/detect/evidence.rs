use super::{Counts, Program, Settings};
use crate::growth::{Holder, Rule, Trend};

/// What the detectors judge: a run's figures, with whatever is exempt set apart.
pub(crate) struct Evidence<'a> {
    pub rule: Rule<'a>,
    pub settings: &'a Settings,
    pub program: &'a dyn Program,
    /// Without the classes that the user ignores.
    pub counts: Counts,
    /// The objects and bytes that ignored classes gained.
    pub ignored: (i64, i64),
    /// `None` if the run did not look for holders.
    pub holders: Option<Vec<Holder>>,
    pub set_aside: Vec<Holder>,
    /// Those that may be a leak, or may not.
    pub unsure: Vec<Holder>,
}

impl Evidence<'_> {
    pub(super) fn cycles(&self) -> usize {
        self.rule.done(self.counts.samples).round() as usize
    }

    /// What a rate is for.
    pub(super) fn each(&self) -> &'static str {
        match (self.counts.samples > 2, self.settings.live) {
            (false, _) => "",
            (true, false) => " a cycle",
            (true, true) => " from one capture to the next",
        }
    }

    pub(super) fn no_bound_seen(&self) -> String {
        let (count, noun) =
            if self.settings.live { (self.counts.samples, "captures") } else { (self.cycles(), "cycles") };
        format!("no bound seen in {} {noun}", crate::words::count(count as f64))
    }

    pub(super) fn has_trend(&self) -> bool {
        self.rule.has_trend()
    }

    /// Counts that include garbage or requests in flight prove nothing.
    pub(super) fn is_exact(&self) -> bool {
        (self.counts.collected || self.counts.reachable) && !self.settings.live
    }

    pub(super) fn gain(&self, series: &[i64]) -> i64 {
        self.rule.gain(series)
    }

    pub(super) fn grows(&self, series: &[i64]) -> bool {
        self.rule.trend(series) == Trend::Growing
    }

    /// The holders, if they decide. After one run they are only what grew once, and the counts decide.
    pub(super) fn leaks(&self) -> Option<&[Holder]> {
        self.holders.as_deref().filter(|_| self.has_trend())
    }

    /// The objects and bytes that were gained and are not exempt.
    pub(super) fn retained(&self) -> (i64, i64) {
        match self.leaks() {
            Some(leaks) => gained(leaks),
            None if self.has_trend() && !self.grows(&self.counts.objects) => (0, 0),
            None => {
                let aside = gained(&self.set_aside);
                let exempt = (aside.0.max(self.ignored.0), aside.1.max(self.ignored.1));
                (self.gain(&self.counts.objects) - exempt.0, self.gain(&self.counts.bytes) - exempt.1)
            }
        }
    }

    /// The holder that explains most of the growth.
    pub(super) fn main_holder(&self) -> Option<&Holder> {
        let holders = self.holders.as_deref()?;
        holders.iter().rev().max_by(|a, b| a.objects_per_cycle.total_cmp(&b.objects_per_cycle))
    }
}

fn gained(holders: &[Holder]) -> (i64, i64) {
    let classes = holders.iter().flat_map(|holder| &holder.top_classes);
    classes.fold((0, 0), |(objects, bytes), class| (objects + class.count, bytes + class.shallow_bytes))
}
