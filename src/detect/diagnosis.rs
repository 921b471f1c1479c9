//! A run's finished result: its holders filtered, and every detector's findings.

use super::counts::varies;
use super::filter::Filter;
use super::{Counts, Finding, NativeLeak, Program, Settings, Suspect};
use super::{allocator, classes, doubt, holders, native, resources, totals};
use crate::growth::series::rise;
use crate::growth::{Holder, Rule, Shape};
use crate::native::{Parts, Sampling};
use rustc_hash::FxHashSet;
use serde::Serialize;

/// What a run measured, before anything is set aside.
pub struct Measured<'a> {
    pub rule: Rule<'a>,
    pub counts: Counts,
    /// `None` if the run did not look for holders.
    pub holders: Option<Vec<Holder>>,
    pub sampling: Sampling,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub holders: Vec<Holder>,
    pub set_aside: Vec<Holder>,
    #[serde(skip)]
    pub(super) unsure: Vec<Holder>,
    pub native_leaks: Vec<NativeLeak>,
    /// The parts of RSS at each sample, less heapscope's own, if they were measured.
    pub parts: Vec<Parts>,
    /// A holder's most specific finding comes before its others.
    pub findings: Vec<Finding>,
    pub suspects: Vec<Suspect>,
    /// The classes whose count changed, most growth first, and those of them that keep growing.
    pub class_series: Vec<ClassTrend>,
    pub persistent: Vec<ClassTrend>,
    /// Why the run is inconclusive if it has no finding, as sentences.
    pub doubts: Vec<String>,
    pub smallest_leak: Option<String>,
    /// How many samples each series has.
    pub samples: usize,
    /// The first and the last cycle that each holder's classes cover.
    pub gain_cycles: [i64; 2],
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

impl Measured<'_> {
    pub fn diagnose(self, settings: &Settings, program: &dyn Program) -> Diagnosis {
        let Self { rule, mut counts, holders, sampling } = self;
        if settings.capped {
            counts = Counts { samples: counts.samples, ..Counts::default() };
        }
        counts.collected = (counts.collected || settings.forced_gc) && counts.complete;
        let class_series = class_trends(&counts, rule);
        let mut evidence = Filter { rule, settings, program }.apply(counts, holders);
        let native = native::judge(&mut evidence, &sampling);
        let grown = classes::grown(&evidence);
        let mut findings = holders::findings(&evidence);
        findings.extend(classes::findings(&evidence, &grown));
        let whole = [totals::retention_ratio, totals::poor_recovery, totals::allocation_pressure, allocator::finding];
        findings.extend(whole.iter().filter_map(|detector| detector(&evidence)));
        findings.extend(native.findings.into_iter().chain(resources::findings(&evidence)));
        findings.retain(|finding| !settings.off.iter().any(|code| code == finding.code));
        let persistent: FxHashSet<_> = grown.iter().filter(|_| evidence.has_trend()).map(|it| &it.name).collect();
        let Counts { samples, complete, collected, reachable, .. } = evidence.counts;
        Diagnosis {
            suspects: classes::suspects(&evidence, &grown),
            persistent: class_series.iter().filter(|row| persistent.contains(&row.name)).cloned().collect(),
            doubts: doubt::sentences(&evidence, native.doubt),
            native_leaks: native.leaks,
            parts: rule
                .nearest(samples)
                .into_iter()
                .filter_map(|at| Some(evidence.counts.memory.get(at)?.programs_parts()))
                .collect(),
            smallest_leak: doubt::smallest_leak(&evidence, native.floor),
            samples: rule.nearest(samples).len(),
            gain_cycles: rule.gain_cycles(samples),
            holders: evidence.holders.unwrap_or_default(),
            set_aside: evidence.set_aside,
            unsure: evidence.unsure,
            capped: settings.capped,
            findings,
            class_series,
            complete,
            collected,
            reachable,
        }
    }
}

fn class_trends(counts: &Counts, rule: Rule) -> Vec<ClassTrend> {
    let all = counts.classes.iter().map(|class| (&class.name, rule.shown(&class.counts)));
    let mut rows: Vec<_> = all
        .filter(|(_, series)| varies(series))
        .map(|(name, series)| ClassTrend {
            name: name.clone(),
            trend: Shape::of(series.iter().map(|&count| count as f64).collect()),
            delta: rise(&series),
            series,
        })
        .collect();
    rows.sort_by(|a, b| (b.delta, &a.name).cmp(&(a.delta, &b.name)));
    rows
}
