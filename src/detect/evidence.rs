use crate::growth::{Holder, Rule, Trend};
use serde::Deserialize;

/// What a run measured. Each series has a value for each sample, or is empty if the samples lack it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub samples: usize,
    /// The fewest cycles that the user trusts a trend from. The rule has a minimum of its own.
    pub min_cycles: usize,
    /// The samples are captures of a process that was serving requests.
    pub live: bool,
    pub objects: Vec<i64>,
    pub bytes: Vec<i64>,
    pub rss: Vec<i64>,
    pub allocated: Vec<i64>,
    /// The classes that changed, without those that the user ignores.
    pub classes: Vec<ClassSeries>,
    /// The objects and bytes that ignored classes gained.
    pub ignored: (i64, i64),
    /// Every sample came straight after a major GC.
    pub collected: bool,
    /// Every sample was counted from the graph.
    pub reachable: bool,
    /// `None` if the run did not look for holders.
    pub holders: Option<Vec<Holder>>,
    pub set_aside: Vec<Holder>,
}

#[derive(Debug, Deserialize)]
pub struct ClassSeries {
    pub name: String,
    pub counts: Vec<i64>,
    pub bytes: Vec<i64>,
}

impl Evidence {
    pub(super) fn rule(&self) -> Rule {
        if self.live { Rule::for_captures(self.samples) } else { Rule::for_run(self.samples, self.min_cycles) }
    }

    /// What a rate is for.
    pub(super) fn each(&self) -> &'static str {
        match (self.samples > 2, self.live) {
            (false, _) => "",
            (true, false) => " a cycle",
            (true, true) => " from one capture to the next",
        }
    }

    pub(super) fn no_bound_seen(&self) -> String {
        let (count, noun) = if self.live { (self.samples, "captures") } else { (self.samples - 1, "cycles") };
        format!("no bound seen in {count} {noun}")
    }

    pub(super) fn has_trend(&self) -> bool {
        self.rule() != Rule::Once
    }

    /// Counts that include garbage or requests in flight prove nothing.
    pub(super) fn is_exact(&self) -> bool {
        (self.collected || self.reachable) && !self.live
    }

    pub(super) fn gain(&self, series: &[i64]) -> i64 {
        self.rule().gain(series)
    }

    pub(super) fn grows(&self, series: &[i64]) -> bool {
        self.rule().trend(series) == Trend::Growing
    }

    /// The holders, if they decide. After one run they are only what grew once, and the counts decide.
    pub(super) fn leaks(&self) -> Option<&[Holder]> {
        self.holders.as_deref().filter(|_| self.has_trend())
    }

    /// The objects and bytes that were gained and are not excused.
    pub(super) fn retained(&self) -> (i64, i64) {
        match self.leaks() {
            Some(leaks) => gained(leaks),
            None if self.has_trend() && !self.grows(&self.objects) => (0, 0),
            None => {
                let aside = gained(&self.set_aside);
                let excused = (aside.0.max(self.ignored.0), aside.1.max(self.ignored.1));
                (self.gain(&self.objects) - excused.0, self.gain(&self.bytes) - excused.1)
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
