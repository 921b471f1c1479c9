//! HS001, and the classes that are worth a look.

use super::code::{self, Severity};
use super::{Evidence, Finding, advice, holders};
use crate::growth::noise::{NOTABLE_OBJECTS, STRAY_OBJECTS};
use crate::growth::series::rise;
use crate::growth::{ClassGrowth, Holder};
use crate::heap::Class;
use crate::words;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

const CLASSES_FOR_A_HOLDER: usize = 3;
const SUSPECT_OBJECTS: i64 = 50;
const SUSPECT_BYTES: i64 = 100_000;
/// A suspect this many times over either threshold is high.
const HIGH_SUSPECT: i64 = 10;

#[derive(Debug, Serialize)]
pub struct Suspect {
    pub name: String,
    pub severity: Severity,
    pub delta_count: i64,
    pub delta_bytes: i64,
    /// `sticky`, or `uncollected` where the counts include garbage.
    pub classification: &'static str,
    /// Allocations are not counted by class, so it is always absent.
    pub retention_ratio: Option<f64>,
}

/// The visible classes that grew and are not exempt, most objects first.
pub(super) fn grown(evidence: &Evidence) -> Vec<ClassGrowth> {
    let aside = counts_under(&evidence.set_aside, |holder| &holder.top_classes);
    let leaked = evidence.leaks().map(|leaks| counts_under(leaks, |holder| &holder.traits.growing_classes));
    let mut grown = Vec::new();
    for class in evidence.counts.classes.iter().filter(|class| !Class::names_hidden(&class.name)) {
        let (mut count, mut shallow_bytes) = (rise(&class.counts), rise(&class.bytes));
        let counts = match &leaked {
            Some(leaked) => leaked.contains_key(class.name.as_str()),
            None if evidence.has_trend() => {
                evidence.grows(&class.counts) && evidence.gain(&class.counts) >= STRAY_OBJECTS
            }
            None => {
                let exempt = aside.get(class.name.as_str()).unwrap_or(&(0, 0));
                (count, shallow_bytes) = (count - exempt.0, shallow_bytes - exempt.1);
                count > 0 || shallow_bytes > 0
            }
        };
        grown.extend(counts.then(|| ClassGrowth { name: class.name.clone(), count, shallow_bytes }));
    }
    grown.sort_by_key(|class| Reverse(class.count));
    grown
}

fn counts_under(holders: &[Holder], rows: fn(&Holder) -> &Vec<ClassGrowth>) -> BTreeMap<&str, (i64, i64)> {
    let mut totals = BTreeMap::<&str, (i64, i64)>::new();
    for class in holders.iter().flat_map(rows) {
        let total = totals.entry(&class.name).or_default();
        *total = (total.0 + class.count, total.1 + class.shallow_bytes);
    }
    totals
}

pub(super) fn findings(evidence: &Evidence, grown: &[ClassGrowth]) -> Vec<Finding> {
    match evidence.leaks() {
        Some(leaks) => {
            let grown = grown.iter().map(|class| class.name.as_str()).collect();
            leaks.iter().flat_map(|holder| under_holder(evidence, holder, &grown)).collect()
        }
        None => {
            let notable = grown.iter().filter(|class| evidence.has_trend() || class.count >= NOTABLE_OBJECTS);
            notable.map(|class| by_count(evidence, class)).collect()
        }
    }
}

/// A holder that is no collection has no other code, so it gets this one even if only the VM's own objects grow.
fn under_holder(evidence: &Evidence, holder: &Holder, grown: &BTreeSet<&str>) -> Vec<Finding> {
    let classes = holder.traits.growing_classes.iter().filter(|class| grown.contains(class.name.as_str()));
    let telling = classes.enumerate().filter(|(rank, class)| *rank == 0 || !class.is_generic());
    let mut names: Vec<_> = telling.take(CLASSES_FOR_A_HOLDER).map(|(_, class)| class.name.as_str()).collect();
    if names.is_empty() && !holder.traits.is_collection {
        names.push(&holder.class_name);
    }
    let variable = &holder.traits.variable;
    let next = if holder.traits.is_call_caches {
        "Compile the code once and call it, in place of evaluating its text each time. A newer Ruby may free these."
            .into()
    } else if holder.traits.is_spread {
        format!(
            "One more of {variable} keeps a value in each cycle. Drop each when its work is done, or share a bounded cache."
        )
    } else {
        advice::safely(
            evidence,
            holder,
            format!("Find what links each new object to {variable}, and undo it when the work is done."),
        )
    };
    let finding = |name: &str| {
        let what = match name {
            _ if holder.traits.is_call_caches => "call caches of Ruby's".into(),
            _ if Class::names_hidden(name) => "objects of Ruby's own".into(),
            _ => format!("{name} objects"),
        };
        let hypothesis = format!("New {what} stay reachable: {}.", evidence.no_bound_seen());
        holders::about(code::CLASS_GROWTH, evidence, holder, &hypothesis, &next).about(name)
    };
    names.into_iter().map(finding).collect()
}

fn by_count(evidence: &Evidence, class: &ClassGrowth) -> Finding {
    let counts = evidence.counts.classes.iter().find(|it| it.name == class.name).map_or(&[][..], |it| &it.counts);
    let fact = format!("{} {} objects", words::span(counts, words::count), class.name);
    let derived = format!("+{} and +{}", words::objects(class.count as f64), words::bytes(class.shallow_bytes as f64));
    let held = |holder: &Holder| holder.top_classes.iter().find(|it| it.name == class.name).map_or(0, |it| it.count);
    let holder = evidence.holders.iter().flatten().filter(|holder| held(holder) > 0).max_by_key(|holder| held(holder));
    let (hypothesis, next) = if evidence.has_trend() {
        ("Something keeps more of them in every cycle.", "Run retention_test with holders on, to see what holds them.")
    } else {
        (
            "They were kept. One run cannot tell a cache from a leak.",
            "Repeat the work with `heapscope leaks` or retention_test, to see whether it goes on.",
        )
    };
    let finding = Finding::new(code::CLASS_GROWTH, fact, derived).about(&class.name).held_by(holder);
    finding.advise(hypothesis, next).unless_exact(evidence)
}

pub(super) fn suspects(evidence: &Evidence, grown: &[ClassGrowth]) -> Vec<Suspect> {
    let over = |class: &ClassGrowth, times| {
        class.count >= SUSPECT_OBJECTS * times || class.shallow_bytes >= SUSPECT_BYTES * times
    };
    let suspect = |class: &ClassGrowth| Suspect {
        name: class.name.clone(),
        severity: match (evidence.is_exact(), over(class, HIGH_SUSPECT)) {
            (false, _) => Severity::Low,
            (true, false) => Severity::Medium,
            (true, true) => Severity::High,
        },
        delta_count: class.count,
        delta_bytes: class.shallow_bytes,
        classification: if evidence.is_exact() { "sticky" } else { "uncollected" },
        retention_ratio: None,
    };
    grown.iter().filter(|class| over(class, 1)).map(suspect).collect()
}
