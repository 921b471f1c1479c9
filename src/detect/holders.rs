//! HS003 to HS006, which say what kind of place a holder is.

use super::code::{self, Code, Severity};
use super::{Evidence, Finding, advice, cause};
use crate::growth::noise::NOTABLE_OBJECTS;
use crate::growth::series::deepest_fall;
use crate::growth::{Holder, Unit};
use crate::words;

/// "Most" of the growth.
const CAPTURED_SHARE: f64 = 0.5;
/// What must have grown in a single run before its kind is worth a note.
const ONCE_BYTES: f64 = 100_000.0;

pub(crate) fn findings(evidence: &Evidence) -> Vec<Finding> {
    let notable = |holder: &&Holder| {
        evidence.has_trend()
            || holder.objects_per_cycle >= NOTABLE_OBJECTS as f64
            || holder.bytes_per_cycle >= ONCE_BYTES
    };
    let detectors = [thread_local, closure, callbacks, collection];
    let mut findings = Vec::new();
    for holder in evidence.holders.iter().flatten().filter(notable) {
        findings.extend(detectors.iter().filter_map(|detector| detector(evidence, holder)));
    }
    if !evidence.has_trend() {
        findings.iter_mut().for_each(|finding| finding.severity = Severity::Low);
    }
    findings
}

fn thread_local(evidence: &Evidence, holder: &Holder) -> Option<Finding> {
    if !holder.traits.on_thread {
        return None;
    }
    let (hypothesis, next) = if holder.unit == Unit::Objects && holder.class_name == "Thread" {
        ("Threads are started and never finish.", "Stop each thread when its owner is done, or share one.".into())
    } else {
        let next = format!("Reset {} in an ensure clause when each request or job ends.", holder.traits.variable);
        ("It is never reset, and lives as long as its thread or fiber.", advice::safely(evidence, holder, next))
    };
    Some(about(code::THREAD_LOCAL, evidence, holder, hypothesis, &next))
}

fn closure(evidence: &Evidence, holder: &Holder) -> Option<Finding> {
    let hypothesis = "A kept block holds its self and every local variable around it, used or not.";
    let next = "Drop the blocks when they are done, or create them in a method that sees only what they need.";
    (holder.traits.captured_share > CAPTURED_SHARE)
        .then(|| about(code::CLOSURE, evidence, holder, hypothesis, &advice::for_blocks(holder, next)))
}

fn callbacks(evidence: &Evidence, holder: &Holder) -> Option<Finding> {
    let hypothesis = "A subscriber, hook or block is registered again and again, and never removed.";
    let next = || advice::for_blocks(holder, "Register it once at boot, or remove it when its owner is done.");
    holder.traits.holds_callbacks.then(|| about(code::CALLBACKS, evidence, holder, hypothesis, &next()))
}

fn collection(evidence: &Evidence, holder: &Holder) -> Option<Finding> {
    let what = if holder.unit == Unit::Bytes { "Text is appended" } else { "Entries are added" };
    let hypothesis = if evidence.has_trend() {
        let removal = if deepest_fall(&holder.series) > 0 { "faster than any is removed" } else { "and never removed" };
        format!("{what} {removal}: {}.", evidence.no_bound_seen())
    } else {
        format!("{what} and kept. One run cannot tell a cache from a leak.")
    };
    let next = || advice::safely(evidence, holder, format!("Bound or clear {}.", holder.traits.variable));
    holder.traits.is_collection.then(|| about(code::UNBOUNDED_COLLECTION, evidence, holder, &hypothesis, &next()))
}

/// A finding whose facts are a holder's own growth.
pub(crate) fn about(code: &Code, evidence: &Evidence, holder: &Holder, hypothesis: &str, next: &str) -> Finding {
    let fact = match holder.unit {
        Unit::Bytes => words::span(&holder.series, words::bytes),
        Unit::Entries => format!("{} entries", words::span(&holder.series, words::count)),
        Unit::Objects => format!("{} objects", words::span(&holder.series, words::count)),
    };
    let native = Some(holder.native_bytes_per_cycle).filter(|&bytes| bytes > 0.0);
    let derived = format!(
        "+{}{} and +{}{}; retains {} now",
        native.map_or(String::new(), |bytes| format!("{} of native memory, +", words::bytes(bytes))),
        words::bytes(holder.bytes_per_cycle),
        words::objects(holder.objects_per_cycle),
        evidence.each(),
        words::bytes(holder.retained_bytes as f64)
    );
    let finding = Finding::new(code, fact, derived).about(&holder.path).held_by(Some(holder));
    match (
        &holder.bound,
        cause::plain(evidence, holder).filter(|_| evidence.has_trend() || holder.traits.store.is_some()),
    ) {
        (Some(bound), _) => finding.advise(
            format!("It has passed the bound at {} and keeps growing, so that eviction does not work.", bound.site),
            format!("Find out why {} leaves entries in {}.", bound.site, holder.traits.variable),
        ),
        (None, Some((hypothesis, next))) => finding.advise(hypothesis, next),
        (None, None) => finding.advise(hypothesis, next),
    }
    .or_ignore(evidence)
}

/// HS004 for a collection that is known only by its sizes, which the caller has seen to keep growing.
pub fn growing_collection(name: &str, sizes: &[i64]) -> Finding {
    let derived = format!("No bound seen in {} samples", sizes.len());
    Finding::new(code::UNBOUNDED_COLLECTION, format!("{name}: {}", words::span(sizes, words::count)), derived)
        .about(name)
        .advise("They are added and never removed.", "Run retention_test to see what holds them.")
}
