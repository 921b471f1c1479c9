//! Findings from the rows of an inventory, which has sizes but no holders.

use super::Finding;
use super::code::{CALLBACKS, CLOSURE, Severity, THREAD_LOCAL, UNBOUNDED_COLLECTION};
use crate::growth::{Pattern, Shape};
use crate::words::{bytes, count, span};
use serde::Deserialize;

/// Frameworks keep far less than this in any one thread local or block.
const HEAVY_BYTES: f64 = 500_000.0;
/// A registry may gain this many entries as code loads.
const GAINED_ENTRIES: i64 = 50;

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Observation {
    ThreadLocal { subject: String, retained: f64 },
    Closure { subject: String, retained: f64 },
    Global { subject: String, before: i64, after: i64 },
    Subscribers { subject: String, series: Vec<i64> },
}

impl Observation {
    pub fn finding(&self) -> Option<Finding> {
        match self {
            Self::ThreadLocal { subject, retained } => thread_local(subject, *retained),
            Self::Closure { subject, retained } => closure(subject, *retained),
            Self::Global { subject, before, after } => global(subject, *before, *after),
            Self::Subscribers { subject, series } => subscribers(subject, series),
        }
    }
}

fn thread_local(subject: &str, retained: f64) -> Option<Finding> {
    (retained > HEAVY_BYTES).then(|| {
        let fact = format!("{subject} retains {}.", bytes(retained));
        Finding::new(THREAD_LOCAL, fact, "It lives until the thread ends or the key is cleared.".into())
            .about(subject)
            .advise("State from finished work was left on the thread.", "Clear the key in an ensure clause.")
    })
}

fn closure(subject: &str, retained: f64) -> Option<Finding> {
    (retained > HEAVY_BYTES).then(|| {
        let fact = format!("The block at {subject} retains {}.", bytes(retained));
        Finding::new(CLOSURE, fact, "A block keeps its self and every local variable in scope, used or not.".into())
            .about(subject)
            .advise(
                "The block captured a large value that it does not need.",
                "Set the variable to nil, or create the block in a method of its own.",
            )
    })
}

fn global(subject: &str, before: i64, after: i64) -> Option<Finding> {
    let gain = after.saturating_sub(before);
    (gain > GAINED_ENTRIES).then(|| {
        let fact = format!("{subject} went {} entries.", span(&[before, after], count));
        let derived = format!("It gained {} entries between two inventories.", count(gain as f64));
        let severity = if gain > before { Severity::High } else { Severity::Medium };
        Finding { severity, ..Finding::new(UNBOUNDED_COLLECTION, fact, derived) }
            .about(subject)
            .advise("Entries are added and never removed.", format!("Bound or clear {subject}."))
    })
}

fn subscribers(subject: &str, series: &[i64]) -> Option<Finding> {
    let shape = Shape::of(series.iter().map(|&count| count as f64).collect());
    matches!(shape.pattern, Pattern::MonotonicGrowth | Pattern::LinearGrowth | Pattern::ExponentialLike).then(|| {
        let fact = format!("The subscribers to {subject} went {}.", span(series, count));
        Finding::new(CALLBACKS, fact, format!("There are {} more at each sample.", count(shape.slope)))
            .about(subject)
            .advise("Code that runs again and again subscribes each time.", "Subscribe once at boot, or unsubscribe.")
    })
}
