//! A run's finished result: its holders filtered, and every detector's findings.

use super::code::Severity;
use super::counts::varies;
use super::filter::Filter;
use super::{Counts, Finding, NativeLeak, Program, Settings, Suspect};
use super::{allocator, classes, doubt, holders, native, resources, totals};
use crate::growth::series::rise;
use crate::growth::{Holder, Rule, Shape, schedule};
use crate::native::{Parts, Sampling};
use rustc_hash::FxHashSet;
use serde::Serialize;

/// What a run measured, before anything is set aside.
pub struct Measured {
    pub rule: Rule,
    pub counts: Counts,
    /// `None` if the run did not look for holders.
    pub holders: Option<Vec<Holder>>,
    pub sampling: Sampling,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub holders: Vec<Holder>,
    pub set_aside: Vec<Holder>,
    pub native_leaks: Vec<NativeLeak>,
    /// The parts of RSS at each sample, if they were measured.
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
            doubts: doubt::sentences(&evidence, native.unsure.as_deref()),
            native_leaks: native.leaks,
            parts: rule.even(&evidence.counts.memory).iter().map(|memory| memory.parts).collect(),
            smallest_leak: doubt::smallest_leak(&evidence),
            samples: rule.even(&vec![0; samples]).len(),
            gain_cycles: rule.gain_cycles(samples),
            cycles_needed: (!evidence.has_trend()).then(|| Rule::cycles_needed(settings.min_cycles)),
            holders: evidence.holders.unwrap_or_default(),
            set_aside: evidence.set_aside,
            capped: settings.capped,
            findings,
            class_series,
            complete,
            collected,
            reachable,
        }
    }
}

impl Diagnosis {
    /// What its first medium or high finding is about.
    fn leak(self) -> Option<String> {
        let finding = self.findings.into_iter().find(|finding| finding.severity != Severity::Low)?;
        let holder = finding.holder.and_then(|rank| self.holders.into_iter().nth(rank));
        Some(holder.map(|holder| holder.path).or(finding.subject).unwrap_or_else(|| "the process's memory".into()))
    }
}

/// What a widening run must go on to confirm after a stage, or `None` if its answer is clear. `swings` asks it to go on
/// for a collection that goes up and down, which could hide a slow leak.
pub fn suspect<E>(
    samples: usize,
    swings: bool,
    diagnose: impl Fn(Rule) -> Result<Diagnosis, E>,
) -> Result<Option<String>, E> {
    let cycles = schedule::cycle_of(samples.saturating_sub(1));
    let is_long = cycles >= schedule::CONFIRMING_CYCLES;
    if cycles >= schedule::MAX_CYCLES || (is_long && diagnose(Rule::Widening)?.leak().is_some()) {
        return Ok(None);
    }
    Ok(diagnose(Rule::Suspects)?.leak().or_else(|| (swings && !is_long).then(|| "a collection that swings".into())))
}

fn class_trends(counts: &Counts, rule: Rule) -> Vec<ClassTrend> {
    let all = counts.classes.iter().map(|class| (&class.name, rule.even(&class.counts)));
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
