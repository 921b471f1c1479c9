//! What a run could not tell, and how small a leak it could have seen.

use super::{Counts, Evidence, Settings, resources};
use crate::aside::TOO_SMALL;
use crate::growth::noise::{NOTABLE_OBJECTS, STRAY_BYTES, STRAY_OBJECTS};
use crate::growth::series::{deepest_fall, gains, rise};
use crate::growth::{Holder, Rule, Standing, Trend, Unit};
use crate::heap::Class;
use crate::words;

const NAMED: usize = 5;
const SHOWN_GAINS: usize = 8;

/// A sentence for each thing that may be a leak, or may not. `native` is the one about that memory.
pub(super) fn sentences(evidence: &Evidence, native: Option<String>) -> Vec<String> {
    let Counts { complete, collected, reachable, .. } = evidence.counts;
    let mut doubts = match (complete, collected || reachable) {
        (false, _) => vec!["Not every object was counted.".into()],
        (true, false) => vec!["No GC was forced, so the counts include garbage.".into()],
        (true, true) => about_growth(evidence, native),
    };
    doubts.extend(too_few_samples(evidence));
    doubts
}

fn too_few_samples(evidence: &Evidence) -> Option<String> {
    let Settings { live, repeats, min_cycles, .. } = *evidence.settings;
    if evidence.has_trend() {
        None
    } else if live {
        Some("Two heaps show only what grew once. A trend needs three, and eight are better.".into())
    } else {
        let needed = Rule::cycles_needed(min_cycles);
        repeats.then(|| format!("A trend needs at least {needed} cycles, and this run had {}.", evidence.cycles()))
    }
}

fn about_growth(evidence: &Evidence, native: Option<String>) -> Vec<String> {
    let mut doubts: Vec<_> = evidence.unsure.iter().map(|holder| about_holder(evidence, holder)).collect();
    if evidence.holders.is_none() && evidence.is_exact() {
        let classes = evidence.counts.classes.iter().filter(|class| !Class::names_hidden(&class.name));
        let unsure = classes
            .filter(|it| evidence.rule.trend(&it.counts) == Trend::Unsure && rise(&it.counts) >= NOTABLE_OBJECTS);
        doubts.extend(
            unsure.map(|it| format!("{} grew unevenly: {} objects.", it.name, steps(&evidence.rule.shown(&it.counts)))),
        );
    }
    doubts.extend(native);
    doubts.extend(
        resources::unsure(evidence).iter().map(|(name, series)| format!("{name} grew unevenly: {}.", steps(series))),
    );
    let more = doubts.drain(NAMED.min(doubts.len())..).count();
    doubts.extend((more > 0).then(|| format!("{} more may be growing.", words::count(more as f64))));
    if !doubts.is_empty() {
        doubts.extend(["That may be a leak, or a cache that is filling.", remedy(evidence)].map(String::from));
    }
    doubts
}

fn about_holder(evidence: &Evidence, holder: &Holder) -> String {
    let unit = match holder.unit {
        Unit::Entries => "entries",
        Unit::Bytes => "bytes",
        Unit::Objects => "objects",
    };
    let site = holder.main_site().map_or(String::new(), |site| format!(", from {}", evidence.program.shorten(site)));
    let (path, steps, retained) = (&holder.path, steps(&holder.series), words::bytes(holder.retained_bytes as f64));
    match holder.bound.as_ref().filter(|bound| bound.standing == Standing::Unproven) {
        Some(bound) => format!(
            "{path} kept growing: {steps} {unit}. It retains {retained}{site}. {} may bound it, but was not seen to.",
            bound.site
        ),
        None if holder.reason == Some(&TOO_SMALL) => format!(
            "{path} grew in every capture, but too little to tell from warming up: {steps} {unit}. It retains \
             {retained}{site}."
        ),
        None if evidence.settings.auto && evidence.counts.samples < Rule::SAMPLES_FOR_A_TREND => {
            format!("{path} grew, but the run had too few samples for a trend. It retains {retained}{site}.")
        }
        None => format!("{path} grew unevenly: {steps} {unit}. It retains {retained}{site}."),
    }
}

pub(super) fn steps(series: &[i64]) -> String {
    let gains = gains(series, 1);
    let signed = |&gain: &i64| format!("{}{}", if gain < 0 { "" } else { "+" }, words::count(gain as f64));
    gains[gains.len().saturating_sub(SHOWN_GAINS)..].iter().map(signed).collect::<Vec<_>>().join(" ")
}

fn remedy(evidence: &Evidence) -> &'static str {
    match (evidence.settings.live, evidence.settings.auto) {
        (true, _) => "More captures, over a longer time, would settle it.",
        (_, true) => "A longer run would settle it.",
        _ => "More cycles would settle it, and `cycles: :auto` (--cycles auto, CYCLES=auto) runs until it is clear.",
    }
}

/// For a run of cycles, or of one block. Captures have a floor instead. `native` is the least growth of that memory,
/// in bytes, if it was judged.
pub(super) fn smallest_leak(evidence: &Evidence, native: Option<i64>) -> Option<String> {
    if evidence.settings.live || !evidence.is_exact() {
        return None;
    } else if !evidence.has_trend() {
        return Some(format!("{} of one class", words::objects(NOTABLE_OBJECTS as f64)));
    }
    let cycles = evidence.rule.span(evidence.counts.samples);
    let rate = |bytes: i64| words::bytes((bytes as f64 / cycles).ceil());
    let steady = match (&evidence.holders, cycles as usize / Rule::cycles_needed(0)) {
        (None, _) => format!("{} of one class in all", words::objects(STRAY_OBJECTS as f64)),
        (Some(_), ..=1) => "1 object a cycle".into(),
        (Some(_), every) => format!("1 object every {} cycles", words::count(every as f64)),
    };
    let swing = Rule::rise_to_show_over(deepest_fall(evidence.rule.window(&evidence.counts.bytes)));
    let hidden =
        (swing >= STRAY_BYTES).then(|| format!("{} a cycle in a collection whose size goes up and down", rate(swing)));
    let native = native.map(|bytes| format!("{} a cycle in a native library", rate(bytes)));
    Some([Some(steady), hidden, native].into_iter().flatten().collect::<Vec<_>>().join(", or "))
}
