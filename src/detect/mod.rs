//! Turns what was measured into findings, with one detector for each code.

mod baseline;
mod classes;
pub mod code;
mod evidence;
mod finding;
mod holders;
mod inventory;
mod native;
#[cfg(test)]
mod tests;
mod totals;

pub use baseline::regression;
pub use classes::Suspect;
pub use evidence::{ClassSeries, Evidence};
pub use finding::Finding;
pub use holders::growing_collection;
pub use inventory::Observation;
pub use native::is_native_mismatch;

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// A holder's most specific finding comes before its others.
    pub findings: Vec<Finding>,
    pub suspects: Vec<Suspect>,
    /// The names of the classes that keep growing.
    pub persistent: Vec<String>,
}

pub fn diagnose(evidence: &Evidence) -> Diagnosis {
    let grown = classes::grown(evidence);
    let mut findings = holders::findings(evidence);
    findings.extend(classes::findings(evidence, &grown));
    let whole = [totals::retention_ratio, totals::poor_recovery, totals::allocation_pressure, native::finding];
    findings.extend(whole.iter().filter_map(|detector| detector(evidence)));
    Diagnosis {
        findings,
        suspects: classes::suspects(evidence, &grown),
        persistent: grown.into_iter().filter(|_| evidence.has_trend()).map(|class| class.name).collect(),
    }
}
