//! What a run could not tell, and how small a leak it could have seen.

use super::{Evidence, resources};
use crate::growth::series::{deepest_fall, gains, rise};
use crate::growth::{Holder, Rule, Trend, Unit, schedule};
use crate::heap::Class;
use crate::words;

const NAMED: usize = 5;
const SHOWN_GAINS: usize = 8;
/// Counts alone say too little about a smaller change.
const UNSURE_OBJECTS: i64 = 100;
/// Smaller swings of the whole heap are Strings that differ in length.
const SWING_BYTES: i64 = 1024;

/// A sentence for each thing that grew too unevenly to judge. `native` is that memory's series, if it did.
pub(super) fn sentences(evidence: &Evidence, native: Option<&[i64]>) -> Vec<String> {
    let mut doubts: Vec<_> = evidence.unsure.iter().map(|holder| about_holder(evidence, holder)).collect();
    if evidence.holders.is_none() && evidence.is_exact() {
        let classes = evidence.counts.classes.iter().filter(|class| !Class::names_hidden(&class.name));
        let unsure =
            classes.filter(|it| evidence.rule.trend(&it.counts) == Trend::Unsure && rise(&it.counts) >= UNSURE_OBJECTS);
        doubts.extend(
            unsure.map(|it| format!("{} grew unevenly: {} objects.", it.name, steps(&evidence.rule.even(&it.counts)))),
        );
    }
    doubts.extend(native.map(|series| format!("Native memory grew unevenly: {} bytes.", steps(series))));
    doubts.extend(
        resources::unsure(evidence).iter().map(|(name, series)| format!("{name} grew unevenly: {}.", steps(series))),
    );
    let more = doubts.drain(NAMED.min(doubts.len())..).count();
    doubts.extend((more > 0).then(|| format!("{} more grew unevenly.", words::count(more as f64))));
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
    let site = holder.main_site();
    format!(
        "{} grew unevenly: {} {unit}. It retains {}{}.",
        holder.path,
        steps(&holder.series),
        words::bytes(holder.retained_bytes as f64),
        site.map_or(String::new(), |site| format!(", from {}", evidence.program.shorten(site)))
    )
}

fn steps(series: &[i64]) -> String {
    let gains = gains(series, 1);
    let signed = |&gain: &i64| format!("{}{}", if gain < 0 { "" } else { "+" }, words::count(gain as f64));
    gains[gains.len().saturating_sub(SHOWN_GAINS)..].iter().map(signed).collect::<Vec<_>>().join(" ")
}

fn remedy(evidence: &Evidence) -> &'static str {
    match evidence.rule {
        Rule::Live => "More captures, over a longer time, would settle it.",
        Rule::Widening if evidence.cycles() >= schedule::MAX_CYCLES => "More work in each cycle would settle it.",
        Rule::Widening => "More cycles would settle it.",
        _ => "More cycles would settle it, and `cycles: :auto` (CYCLES=auto) runs until it is clear.",
    }
}

/// For a run of cycles, or of one block. Captures have a floor instead.
pub(super) fn smallest_leak(evidence: &Evidence) -> Option<String> {
    if evidence.settings.live || !evidence.is_exact() {
        return None;
    } else if !evidence.has_trend() {
        return Some(format!("{} of one class", words::objects(super::classes::ONE_DIFF_OBJECTS as f64)));
    }
    let window = evidence.rule.window(&evidence.counts.bytes);
    let cycles = (window.len().max(2) - 1) * evidence.rule.stride(evidence.counts.samples);
    let steady = match (&evidence.holders, cycles / Rule::cycles_needed(0)) {
        (None, _) => format!("{} of one class in all", words::objects(super::classes::TREND_OBJECTS as f64)),
        (Some(_), ..=1) => "1 object a cycle".into(),
        (Some(_), every) => format!("1 object in {} cycles", words::count(every as f64)),
    };
    let swing = Some(deepest_fall(&window)).filter(|&fall| fall >= SWING_BYTES);
    let hidden = swing.map(|fall| words::bytes(Rule::rise_to_show_over(fall) as f64 / cycles as f64));
    Some(steady + &hidden.map_or(String::new(), |rate| format!(", or {rate} a cycle in a collection that swings")))
}
