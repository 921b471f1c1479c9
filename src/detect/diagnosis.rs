//! A run's finished result: its holders sieved, and every detector's findings.

use super::counts::varies;
use super::{Counts, Evidence, Finding, Suspect, classes, holders, native, totals};
use crate::aside;
use crate::growth::{Holder, Rule, Shape, rise};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// What the caller knows about a run, and the user's settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The fewest cycles that the user trusts a trend from. The rule has a minimum of its own.
    pub min_cycles: usize,
    /// The samples are captures of a process that was serving requests.
    pub live: bool,
    /// One request or job was measured from inside a server.
    pub in_flight: bool,
    /// A GC was forced before each sample, which older files do not record.
    pub forced_gc: bool,
    /// A cap cut a sample short, so no figure is whole.
    pub capped: bool,
    /// The codes that are switched off.
    pub off: Vec<String>,
}

impl Settings {
    pub fn rule(&self, samples: usize) -> Rule {
        if self.live { Rule::for_captures(samples) } else { Rule::for_run(samples, self.min_cycles) }
    }
}

/// What a run measured, before anything is excused.
pub struct Measured {
    pub counts: Counts,
    /// `None` if the run did not look for holders.
    pub holders: Option<Vec<Holder>>,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub holders: Vec<Holder>,
    pub set_aside: Vec<Holder>,
    /// A holder's most specific finding comes before its others.
    pub findings: Vec<Finding>,
    pub suspects: Vec<Suspect>,
    /// The classes whose count changed, most growth first, and those of them that keep growing.
    pub class_series: Vec<ClassTrend>,
    pub persistent: Vec<ClassTrend>,
    pub samples: usize,
    /// The fewest cycles that give a trend, if the run had fewer.
    pub cycles_needed: Option<usize>,
    pub capped: bool,
    pub complete: bool,
    pub collected: bool,
    pub reachable: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClassTrend {
    pub name: String,
    pub series: Vec<i64>,
    pub trend: Shape,
    pub delta: i64,
}

impl Measured {
    /// The class names and paths that a user may have asked to ignore. Only Ruby can match their patterns.
    pub fn names(&self) -> Vec<&str> {
        let classes = self.counts.classes.iter().map(|class| class.name.as_str());
        let names: FxHashSet<_> = classes.chain(self.holders.iter().flatten().flat_map(names_of)).collect();
        names.into_iter().collect()
    }

    /// `ignored` are those of [`Self::names`] that the user ignores.
    pub fn diagnose(mut self, settings: &Settings, ignored: &FxHashSet<String>) -> Diagnosis {
        if settings.capped {
            self.counts = Counts { samples: self.counts.samples, ..Counts::default() };
        }
        self.counts.collected = (self.counts.collected || settings.forced_gc) && self.counts.complete;
        let class_series = class_trends(&self.counts);
        let evidence = self.sieve(settings, ignored);
        let grown = classes::grown(&evidence);
        let mut findings = holders::findings(&evidence);
        findings.extend(classes::findings(&evidence, &grown));
        let whole = [totals::retention_ratio, totals::poor_recovery, totals::allocation_pressure, native::finding];
        findings.extend(whole.iter().filter_map(|detector| detector(&evidence)));
        findings.retain(|finding| !settings.off.iter().any(|code| code == finding.code));
        let persistent: FxHashSet<_> = grown.iter().filter(|_| evidence.has_trend()).map(|it| &it.name).collect();
        let Counts { samples, complete, collected, reachable, .. } = evidence.counts;
        Diagnosis {
            suspects: classes::suspects(&evidence, &grown),
            persistent: class_series.iter().filter(|row| persistent.contains(&row.name)).cloned().collect(),
            cycles_needed: (!evidence.has_trend()).then(|| Rule::cycles_needed(settings.min_cycles)),
            holders: evidence.holders.unwrap_or_default(),
            set_aside: evidence.set_aside,
            capped: settings.capped,
            findings,
            class_series,
            samples,
            complete,
            collected,
            reachable,
        }
    }

    fn sieve(self, settings: &Settings, ignored: &FxHashSet<String>) -> Evidence {
        let Self { mut counts, mut holders } = self;
        let mut set_aside = Vec::new();
        if let Some(kept) = &mut holders {
            for mut holder in std::mem::take(kept) {
                holder.reason = holder.reason.or_else(|| excuse(&holder, settings, ignored, counts.collected));
                holder.rank = kept.len();
                if holder.reason.is_some() { set_aside.push(holder) } else { kept.push(holder) }
            }
        }
        let excused = || counts.classes.iter().filter(|class| ignored.contains(&class.name));
        let gained = (excused().map(|it| rise(&it.counts)).sum(), excused().map(|it| rise(&it.bytes)).sum());
        counts.classes.retain(|class| !ignored.contains(&class.name));
        let rule = settings.rule(counts.samples);
        Evidence { rule, live: settings.live, counts, ignored: gained, holders, set_aside }
    }
}

fn names_of(holder: &Holder) -> impl Iterator<Item = &str> {
    let class = holder.traits.growing_classes.first().map(|class| class.name.as_str());
    [holder.path.as_str(), holder.heaviest_path.as_str()].into_iter().chain(class)
}

fn excuse(holder: &Holder, settings: &Settings, ignored: &FxHashSet<String>, collected: bool) -> Option<&'static str> {
    let by_user = names_of(holder).any(|name| ignored.contains(name)).then_some(aside::IGNORED);
    by_user.or_else(|| names_of(holder).filter(|_| settings.in_flight).find_map(aside::in_flight)).or((holder
        .traits
        .needs_gc
        && !collected)
        .then_some(aside::UNCOLLECTED))
}

fn class_trends(counts: &Counts) -> Vec<ClassTrend> {
    let changed = counts.classes.iter().filter(|class| varies(&class.counts));
    let mut rows: Vec<_> = changed
        .map(|class| ClassTrend {
            name: class.name.clone(),
            series: class.counts.clone(),
            trend: Shape::of(class.counts.iter().map(|&count| count as f64).collect()),
            delta: rise(&class.counts),
        })
        .collect();
    rows.sort_by(|a, b| (b.delta, &a.name).cmp(&(a.delta, &b.name)));
    rows
}
