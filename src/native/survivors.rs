//! A live process's samples of `malloc`, as each capture saves them.
//!
//! At any moment most sampled blocks belong to requests in flight and to garbage. So a block counts only once it has
//! lasted from one capture to the next.

use super::{Caller, Checkpoints, Sampling, Source};
use crate::site::{Site, SiteId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Survivors {
    /// Nobody asked for lines.
    #[default]
    Off,
    /// Native memory is not suspect, or no block has had the time to count.
    Waiting,
    /// Why, as a clause.
    Failed(String),
    /// The estimated bytes that were allocated in the `millis` after `since`, and have not been freed. Each capture's
    /// figures include those before it, so any of the captures will do for a series.
    Counted { since: u64, millis: u64, bytes: Vec<(Asker, u64)> },
}

/// Who asked for a block, by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Asker {
    pub library: String,
    pub through_ruby: bool,
    pub site: Option<Site>,
}

impl Survivors {
    /// Whether every figure is small enough to compute with. A file's may not be.
    pub fn is_sane(&self) -> bool {
        !matches!(self, Self::Counted { millis, .. } if *millis >= 1 << 48)
    }

    /// What a series of captures shows, which are `interval_millis` apart on average. If the sampling stopped and began
    /// again, the last stretch counts.
    pub fn sampling(series: &[&Self], interval_millis: f64) -> Sampling {
        let counted = series.iter().filter_map(|survivors| match survivors {
            Self::Counted { since, millis, bytes } => Some((*since, *millis as usize, bytes)),
            _ => None,
        });
        let Some((latest, ..)) = counted.clone().next_back() else {
            return match series.iter().rfind(|survivors| ***survivors != Self::Off) {
                Some(Self::Failed(reason)) => Sampling::Failed(reason.clone()),
                Some(_) => Sampling::TooLate,
                None => Sampling::Off,
            };
        };
        let (mut checkpoints, mut last) = (Checkpoints::since(0), 0);
        for (_, millis, bytes) in counted.filter(|(since, ..)| *since == latest) {
            if millis > last {
                checkpoints.push(millis, bytes.iter().map(|(asker, bytes)| (asker, *bytes as f64)).collect());
                last = millis;
            }
        }
        checkpoints.sampling(|asker, rate| asker.source(rate * interval_millis))
    }
}

impl Asker {
    pub fn source(&self, bytes_per_cycle: f64) -> Source {
        let Self { library, through_ruby, site } = self.clone();
        Source { library, through_ruby, site, call: None, bytes_per_cycle }
    }
}

impl Caller {
    pub fn named(self, libraries: &[String], site: impl Fn(SiteId) -> Site) -> Asker {
        let library = self.library.map_or(Source::RUBY, |id| &libraries[id.index()]).into();
        Asker { library, through_ruby: self.through_ruby, site: self.site.map(site) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted(since: u64, millis: u64, leaked: u64) -> Survivors {
        let asker = |library: &str| Asker { library: library.into(), through_ruby: false, site: None };
        Survivors::Counted { since, millis, bytes: vec![(asker("leak"), leaked), (asker("pool"), 90_000)] }
    }

    fn sampling(series: &[Survivors]) -> Sampling {
        Survivors::sampling(&series.iter().collect::<Vec<_>>(), 1000.0)
    }

    #[test]
    fn unevenly_spaced_captures_of_the_last_stretch_give_the_rate() {
        let earlier = [counted(1, 1000, 7), counted(1, 2000, 9), Survivors::Waiting];
        let later = [1000, 9000, 9000, 9500].map(|millis| counted(2, millis, millis * 4));
        let Sampling::Done(sources) = sampling(&[&earlier[..], &later, &[Survivors::Off]].concat()) else { panic!() };
        assert_eq!(sources.iter().map(|it| (&*it.library, it.bytes_per_cycle)).collect::<Vec<_>>(), [("leak", 4000.0)]);
    }

    #[test]
    fn without_counts_it_says_why() {
        assert!(matches!(sampling(&[Survivors::Off]), Sampling::Off));
        assert!(matches!(sampling(&[Survivors::Waiting, Survivors::Off]), Sampling::TooLate));
        assert!(matches!(sampling(&[Survivors::Waiting, Survivors::Failed("no".into())]), Sampling::Failed(_)));
    }
}
