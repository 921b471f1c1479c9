//! The excuse or the finding of a holder that a suite's examples fed.

use super::sieve::Sieve;
use super::{Counts, Finding, Program, Settings, advice, code, holders};
use crate::growth::{Holder, Rule};

/// The finding counts only if the feeding shows a leak. There is none if the holder is excused.
pub(crate) fn in_suite(mut holder: Holder, settings: &Settings, program: &dyn Program) -> (Holder, Option<Finding>) {
    let counts = Counts { collected: true, ..Counts::default() };
    let mut evidence = Sieve { rule: Rule::Cycles, settings, program }.apply(counts, Some(vec![holder.clone()]));
    if let Some(excused) = evidence.set_aside.pop() {
        holder.reason = excused.reason;
        return (holder, None);
    }
    let hypothesis = "Examples add to it, and what they add is still there when the suite ends.";
    let next = advice::safely(&evidence, &holder, format!("Bound or clear {}.", holder.traits.variable));
    let mut findings = holders::findings(&evidence);
    findings.push(holders::about(code::CLASS_GROWTH, &evidence, &holder, hypothesis, &next));
    let finding = findings.into_iter().find(|finding| !settings.off.iter().any(|code| code == finding.code));
    let reword = |finding: Finding| match finding.code == code::UNBOUNDED_COLLECTION.id {
        true => Finding { hypothesis: Some(hypothesis.into()), ..finding },
        false => finding,
    };
    (holder, finding.map(reword))
}
