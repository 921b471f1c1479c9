//! HS010: memory that no Ruby object counts. The allocator says whether it grows, and samples of `malloc` say where.

mod blame;
mod growth;
mod suspicion;
#[cfg(test)]
mod tests;

pub use blame::NativeLeak;
pub use growth::{is_native_mismatch, suspected_rate};
pub use suspicion::Suspicion;

use super::code::{self, Severity};
use super::{Evidence, Finding, advice, doubt, holders};
use crate::growth::noise::NOTABLE_OBJECTS;
use crate::growth::{Holder, Trend};
use crate::native::{Call, Sampling, Source};
use crate::words;
use growth::{Basis, Growth, outlasts_garbage};

/// What native memory did in a run.
#[derive(Default)]
pub(super) struct Verdict {
    pub leaks: Vec<NativeLeak>,
    pub findings: Vec<Finding>,
    /// A sentence, if it may be a leak or may not.
    pub doubt: Option<String>,
    /// The least growth that would have been seen, in bytes.
    pub floor: Option<i64>,
}

/// It also gives each holder its native bytes, and so changes their order.
pub(super) fn judge(evidence: &mut Evidence, sampling: &Sampling) -> Verdict {
    let floor = Growth::floor(evidence);
    let Some(growth) = Growth::of(evidence) else { return Verdict { floor, ..Verdict::default() } };
    let leaks = blame::divide(evidence, &growth, sampling);
    if let Some(how) = why_unsure(evidence, &growth, floor, &leaks) {
        let doubt = Some(format!("Native memory grew {how}: {} bytes.", doubt::steps(&growth.series)));
        return Verdict { doubt, floor, ..Verdict::default() };
    } else if growth.trend == Trend::Unsure {
        return Verdict { floor, ..Verdict::default() };
    }
    let reason = why_no_line(evidence, &growth, sampling);
    let mut findings: Vec<_> = evidence.holders.iter().flatten().filter_map(|it| behind(evidence, it)).collect();
    findings.extend(leaks.iter().map(|leak| about(evidence, leak, &reason)));
    let leaks = leaks.into_iter().filter(|leak| !is_ignored(evidence, leak)).collect();
    Verdict { leaks, findings, doubt: None, floor }
}

/// A capture runs no GC, so the memory of C objects that nothing holds is still in use in it.
fn why_unsure(evidence: &Evidence, growth: &Growth, floor: Option<i64>, leaks: &[NativeLeak]) -> Option<&'static str> {
    if leaks.iter().all(|leak| is_ignored(evidence, leak)) {
        return None;
    }
    let c_objects: Vec<_> = evidence.counts.memory.iter().map(|memory| memory.c_objects as i64).collect();
    let held = evidence.holders.iter().flatten().filter(|holder| holder.traits.wraps_native);
    let garbage = evidence.rule.rate(&c_objects) - held.map(|holder| holder.objects_per_cycle).sum::<f64>();
    let is_piling_up = !evidence.counts.collected
        && evidence.rule.trend(&c_objects) != Trend::Steady
        && garbage * evidence.rule.span(c_objects.len()) >= NOTABLE_OBJECTS as f64;
    let outlasts_it = || floor.is_some_and(|floor| outlasts_garbage(&evidence.counts.memory, floor));
    if is_piling_up && evidence.has_trend() && growth.basis == Basis::Allocator && !outlasts_it() {
        Some("along with garbage that no GC has freed yet")
    } else if blame::may_be_exempt(evidence, leaks) {
        Some("along with a holder that is set aside, whose objects may keep it")
    } else {
        (growth.trend == Trend::Unsure).then_some("unevenly")
    }
}

fn is_ignored(evidence: &Evidence, leak: &NativeLeak) -> bool {
    [Some(leak.name()), leak.site.as_deref()].into_iter().flatten().any(|name| evidence.program.ignores(name))
}

fn behind(evidence: &Evidence, holder: &Holder) -> Option<Finding> {
    let hypothesis = "Its objects keep memory in C code, which is freed only when they are.";
    let next = || advice::safely(evidence, holder, format!("Bound or clear {}.", holder.traits.variable));
    (holder.native_bytes_per_cycle > 0.0)
        .then(|| holders::about(code::NATIVE_MEMORY, evidence, holder, hypothesis, &next()))
}

fn about(evidence: &Evidence, leak: &NativeLeak, why_no_line: &str) -> Finding {
    let fact = format!("{} gained outside Ruby's objects", words::span(&leak.series, words::bytes));
    let derived = format!("+{}{}", words::bytes(leak.bytes_per_cycle), evidence.each());
    let (hypothesis, next) = match (&leak.site, leak.library.as_deref()) {
        (Some(site), Some(library)) => explain(site, library, leak.call.as_ref()),
        (_, Some(library)) => (
            format!("{library} allocates memory that is never freed."),
            format!("There is no line, because {library} allocated it outside any Ruby code."),
        ),
        _ => (
            "A C extension or a native library keeps memory that Ruby does not know of.".into(),
            format!("There is no line, because {why_no_line}."),
        ),
    };
    let mut finding = Finding::new(code::NATIVE_MEMORY, fact, derived).about(leak.name()).advise(hypothesis, next);
    if is_ignored(evidence, leak) {
        finding.severity = Severity::Low;
    } else if evidence.has_trend() {
        finding = finding.or_ignore(evidence);
    }
    finding
}

/// The hypothesis and the advice for a leak that has a line.
fn explain(site: &str, library: &str, call: Option<&Call>) -> (String, String) {
    let is_rubys = library == Source::RUBY;
    let who = if is_rubys { "Ruby itself" } else { library };
    let upgrade = if is_rubys { "try a newer Ruby".into() } else { format!("upgrade {library} or its gem") };
    let within = call.map_or(String::new(), |call| format!(" in `{}`", call.method));
    match call {
        Some(Call { method, raised: true }) => (
            format!("{who} allocates memory{within}, and loses it when that call raises."),
            format!(
                "The C code of `{method}` does not free on its way out, so {upgrade}, or report it. Until then, keep \
                 {site} from raising, as by checking its input first."
            ),
        ),
        _ if is_rubys => (
            format!("{who} allocates memory{within} that is never freed."),
            format!("There is nothing to close, so {upgrade}, or report it. Until then, run {site} less often."),
        ),
        _ => (
            format!("{who} allocates memory{within} that is never freed."),
            format!(
                "If what {site} makes has to be closed, close it or use the block form of its call. Otherwise the \
                 fault is in C code, so {upgrade}, or report it."
            ),
        ),
    }
}

fn why_no_line(evidence: &Evidence, growth: &Growth, sampling: &Sampling) -> String {
    match (growth.basis, sampling) {
        (Basis::Mappings, _) => "the memory does not come from malloc. A library maps it by itself",
        (Basis::Rss, _) => {
            "this allocator gives no counts, so only RSS was judged. It may also be keeping freed memory"
        }
        (_, Sampling::Off) if evidence.settings.live => {
            "these captures have no samples of malloc. The recorder takes them, and so does `heapscope leaks PID` without --no-lines"
        }
        (_, Sampling::TooLate) if evidence.settings.live => {
            "the captures ended before malloc had been sampled for long enough. Take more of them"
        }
        (_, Sampling::Off) => "malloc was not sampled. retention_test samples it, unless track_allocations is false",
        (_, Sampling::TooLate) => "the run ended before malloc could be sampled. Run more cycles",
        (_, Sampling::Failed(reason)) => reason,
        (_, Sampling::Done(_)) => "the calls bypass the sampling, as those through FFI or Fiddle do. Look at those",
    }
    .into()
}
