//! The exemption or the finding of a holder that a suite's examples fed.

use crate::detect::{Counts, Filter, Finding, Program, Settings, advice, code, holders};
use crate::growth::{Holder, Rule};

/// The finding counts only if the feeding shows a leak. There is none if the holder is exempt.
pub(super) fn judge(mut holder: Holder, settings: &Settings, program: &dyn Program) -> (Holder, Option<Finding>) {
    let counts = Counts { collected: true, ..Counts::default() };
    let mut evidence = Filter { rule: Rule::CYCLES, settings, program }.apply(counts, Some(vec![holder.clone()]));
    if let Some(exempt) = evidence.set_aside.pop() {
        holder.reason = exempt.reason;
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
