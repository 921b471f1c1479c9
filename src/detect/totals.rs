//! HS002, HS007 and HS009, which come from the whole heap's counts.

use super::{Evidence, Finding, code};
use crate::growth::noise::NOTABLE_BYTES;
use crate::words;

const RATIO_ALLOCATIONS: i64 = 1000;
const RATIO_KEPT: f64 = 0.2;
/// A slower leak has its holder's findings, but does not show in the heap's total.
const UNRECOVERED_OBJECTS: i64 = 1000;
const PRESSURE_ALLOCATIONS: i64 = 50_000;
const PRESSURE_FREED: f64 = 0.9;

pub(super) fn retention_ratio(evidence: &Evidence) -> Option<Finding> {
    let (allocated, kept) = (evidence.gain(&evidence.counts.allocated), evidence.retained().0);
    let ratio = (kept as f64 / allocated as f64).min(1.0);
    (allocated > RATIO_ALLOCATIONS && ratio > RATIO_KEPT).then(|| {
        let fact =
            format!("{} allocated, and {} still there", words::objects(allocated as f64), words::count(kept as f64));
        Finding::new(code::RETENTION_RATIO, fact, format!("{:.0}% of the allocations were kept", ratio * 100.0))
            .held_by(evidence.main_holder())
            .advise(
                "Much of what the work makes outlives it.",
                "Check that the classes which grew are meant to be kept.",
            )
            .unless_exact(evidence)
    })
}

pub(super) fn poor_recovery(evidence: &Evidence) -> Option<Finding> {
    let (objects, bytes) = evidence.retained();
    let stays_up = (objects >= UNRECOVERED_OBJECTS && evidence.gain(&evidence.counts.objects) * 2 >= objects)
        || (bytes >= NOTABLE_BYTES && evidence.gain(&evidence.counts.bytes) * 2 >= bytes);
    (evidence.counts.collected && evidence.has_trend() && stays_up).then(|| {
        let (counts, sizes) =
            (words::span(&evidence.counts.objects, words::count), words::span(&evidence.counts.bytes, words::bytes));
        let derived =
            format!("{} and {} were never given back", words::objects(objects as f64), words::bytes(bytes as f64));
        Finding::new(code::POOR_RECOVERY, format!("{counts} objects and {sizes}, after a full GC each cycle"), derived)
            .held_by(evidence.main_holder())
            .advise("The growth is reachable, so no GC setting will free it.", "Find what holds the classes that grew.")
    })
}

pub(super) fn allocation_pressure(evidence: &Evidence) -> Option<Finding> {
    let allocated = evidence.counts.allocated.last()? - evidence.counts.allocated.first()?;
    let freed = allocated - (evidence.counts.objects.last()? - evidence.counts.objects.first()?).max(0);
    let share = freed as f64 / allocated as f64;
    // Over many cycles any work passes the threshold, and a leak hunt is not about churn.
    (!evidence.has_trend() && allocated > PRESSURE_ALLOCATIONS && share > PRESSURE_FREED).then(|| {
        let fact = format!("{} allocated, and {} freed", words::objects(allocated as f64), words::count(freed as f64));
        Finding::new(
            code::ALLOCATION_PRESSURE,
            fact,
            format!("{:.0}% of the allocations were short-lived", share * 100.0),
        )
        .advise(
            "This is churn, which costs GC time but no memory.",
            "If it is slow, look for the lines that allocate most.",
        )
    })
}
