//! HS008: more is retained than in a saved baseline.

use super::{Finding, code};
use crate::words;

/// A baseline of nothing is normal, and any rise over it is infinite. So a rise must also be this large.
const FLOOR_OBJECTS: f64 = 100.0;
const FLOOR_BYTES: f64 = 100_000.0;

/// `threshold` is the relative rise that is still allowed.
pub fn regression(
    baseline_objects: f64,
    objects: f64,
    baseline_bytes: f64,
    bytes: f64,
    threshold: f64,
) -> Option<Finding> {
    let rose = |before: f64, now: f64, floor| now - before.max(0.0) >= floor && now > before * (1.0 + threshold);
    (rose(baseline_objects, objects, FLOOR_OBJECTS) || rose(baseline_bytes, bytes, FLOOR_BYTES)).then(|| {
        let kept = |objects, bytes| format!("{} and {}", words::objects(objects), words::bytes(bytes));
        let fact = format!(
            "{} retained, against {} in the baseline",
            kept(objects, bytes),
            kept(baseline_objects, baseline_bytes)
        );
        Finding::new(
            code::BASELINE_REGRESSION,
            fact,
            format!("That is a rise of over {}%", words::count(threshold * 100.0)),
        )
        .advise("A change since the baseline keeps more.", "Fix what holds it, or save a new baseline if it is meant.")
    })
}
