//! HS012: descriptors and child processes that keep growing.

use super::{Evidence, Finding, code};
use crate::growth::noise::STRAY_OBJECTS;
use crate::growth::series::rise;
use crate::growth::{Holder, Trend};
use crate::native::Resources;
use crate::words;

/// Between captures, pools fill and requests are in flight.
const LIVE_GAIN: i64 = 32;

struct Kind {
    name: &'static str,
    count: fn(&Resources) -> u32,
    /// The ends of the names of the classes whose instances keep one.
    classes: &'static [&'static str],
    hypothesis: &'static str,
    next: &'static str,
}

const NEVER_CLOSED: &str = "They are opened and never closed. The process fails when it reaches its limit.";

const KINDS: [Kind; 6] = [
    Kind {
        name: "Open files",
        count: |it| it.files,
        classes: &["File", "IO", "Dir", "Database"],
        hypothesis: NEVER_CLOSED,
        next: "Close each file, or open it with a block. The GC closes none from IO.sysopen or with autoclose off.",
    },
    Kind {
        name: "Open sockets",
        count: |it| it.sockets,
        classes: &["Socket", "Server", "Connection", "Client"],
        hypothesis: NEVER_CLOSED,
        next: "Close each connection when its work is done, or share one client or pool.",
    },
    Kind {
        name: "Open pipes",
        count: |it| it.pipes,
        classes: &["IO"],
        hypothesis: NEVER_CLOSED,
        next: "Close both ends of each pipe, or give IO.pipe and IO.popen a block.",
    },
    Kind {
        name: "Other descriptors",
        count: |it| it.other_descriptors,
        classes: &["IO", "Selector"],
        hypothesis: NEVER_CLOSED,
        next: "Close each file watcher, event loop or timer when its work is done, or share one.",
    },
    Kind {
        name: "Child processes",
        count: |it| it.children,
        classes: &["IO", "Process::Waiter"],
        hypothesis: "They are started and never stopped.",
        next: "Stop each child when its work is done, and wait for it.",
    },
    Kind {
        name: "Zombie processes",
        count: |it| it.zombies,
        classes: &["IO"],
        hypothesis: "Children have ended, and nothing has waited for them.",
        next: "Call Process.wait or Process.detach on each child.",
    },
];

pub(super) fn findings(evidence: &Evidence) -> Vec<Finding> {
    let finding = |(kind, series): (&Kind, Vec<i64>)| {
        let fact = words::span(&evidence.rule.shown(&series), words::count);
        let derived = format!("+{}{}", words::count(evidence.rule.rate(&series)), evidence.each());
        let finding = Finding::new(code::RESOURCE_LEAK, format!("{fact} {}", kind.name.to_lowercase()), derived);
        let holder = evidence.holders.iter().flatten().find(|holder| kind.is_kept_by(holder));
        finding.about(kind.name).held_by(holder).advise(kind.hypothesis, kind.next).or_ignore(evidence)
    };
    with_trend(evidence, Trend::Growing).map(finding).collect()
}

/// The name and series of each kind that grew too unevenly to judge.
pub(super) fn unsure(evidence: &Evidence) -> Vec<(&'static str, Vec<i64>)> {
    let notable = with_trend(evidence, Trend::Unsure).filter(|(_, series)| rise(series) >= STRAY_OBJECTS);
    notable.map(|(kind, series)| (kind.name, evidence.rule.shown(&series))).collect()
}

fn with_trend<'a>(evidence: &'a Evidence, trend: Trend) -> impl Iterator<Item = (&'static Kind, Vec<i64>)> + 'a {
    let is_live = evidence.rule.is_live();
    // The GC closes a File that nothing holds.
    let is_comparable = evidence.has_trend() && (evidence.counts.collected || is_live);
    let is_excused = |kind: &Kind| {
        evidence.program.ignores(kind.name)
            || (!evidence.rule.is_open() && evidence.set_aside.iter().any(|holder| kind.is_kept_by(holder)))
    };
    let series = |kind: &Kind| evidence.counts.resources.iter().map(|it| (kind.count)(it).into()).collect::<Vec<_>>();
    KINDS.iter().filter(move |_| is_comparable).map(move |kind| (kind, series(kind))).filter(move |(kind, series)| {
        evidence.rule.trend(series) == trend && (!is_live || rise(series) >= LIVE_GAIN) && !is_excused(kind)
    })
}

impl Kind {
    fn is_kept_by(&self, holder: &Holder) -> bool {
        let is_keeper = |name: &str| name != "StringIO" && self.classes.iter().any(|end| name.ends_with(end));
        holder.traits.wraps_native && holder.top_classes.iter().any(|class| class.count > 0 && is_keeper(&class.name))
    }
}
