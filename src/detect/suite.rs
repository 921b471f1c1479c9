//! The excuse or the finding of a holder that a suite's examples fed.

use super::code::{self, Severity};
use super::sieve::Sieve;
use super::{Counts, Finding, Program, Settings, advice, holders};
use crate::growth::{Holder, Rule};

/// The finding counts only if the feeding shows a leak. There is none if the holder is excused, or its code is off.
pub(crate) fn in_suite(mut holder: Holder, settings: &Settings, program: &dyn Program) -> (Holder, Option<Finding>) {
    let counts = Counts { collected: true, ..Counts::default() };
    let mut evidence = Sieve { rule: Rule::Cycles, settings, program }.apply(counts, Some(vec![holder.clone()]));
    if let Some(excused) = evidence.set_aside.pop() {
        holder.reason = excused.reason;
        return (holder, None);
    }
    let hypothesis = "Each example adds to it, and what it adds is still there when the suite ends.";
    let next = advice::safely(&evidence, &holder, format!("Bound or clear {}.", holder.traits.variable));
    let mut findings = holders::findings(&evidence);
    findings.push(holders::about(code::CLASS_GROWTH, &evidence, &holder, hypothesis, &next));
    let finding = findings.into_iter().find(|finding| !settings.off.iter().any(|code| code == finding.code));
    let finding = finding.filter(|finding| finding.severity != Severity::Low).map(|finding| match finding.code {
        id if id == code::UNBOUNDED_COLLECTION.id => finding_with(finding, hypothesis),
        _ => finding,
    });
    (holder, finding)
}

fn finding_with(finding: Finding, hypothesis: &str) -> Finding {
    Finding { hypothesis: Some(hypothesis.into()), ..finding }
}
