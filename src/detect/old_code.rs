//! Judges what pins the old copies of reloaded classes.

use super::Finding;
use super::code::{self, Severity};
use crate::heap::old_code::{Generation, Keeper, Kept, OldCode, Pin};
use crate::heap::{NodeId, Site};
use crate::words;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A cache has the last copy or two until the code that it belongs to runs again.
const RECENT: usize = 2;
/// Two copies may be those that booting and the first request left.
const PILE: usize = 3;
/// The VM's caches are bounded and no program can empty them, so they are a leak only where each copy is this large.
const HEAVY_COPY_BYTES: f64 = 1024.0 * 1024.0;

/// A holder, as a report has it.
#[derive(Debug, Serialize)]
pub struct PinRow {
    path: String,
    fingerprint: String,
    other_paths: Vec<String>,
    /// For each number of reloads, how many of the copies that were old by then it still has.
    series: Vec<usize>,
    unit: &'static str,
    objects_per_cycle: f64,
    bytes_per_cycle: f64,
    retained_bytes: u64,
    allocation_sites: Vec<SiteRow>,
    /// Which of the run's growing paths are only this pin's old code.
    explains: Vec<usize>,
    finding: Finding,
}

#[derive(Debug, Serialize)]
struct SiteRow {
    site: String,
    count: u64,
    shallow_bytes: u64,
}

/// Where an object was allocated, if that was recorded.
pub type SiteOf<'a> = &'a dyn Fn(NodeId) -> Option<&'a Site>;

#[derive(Debug, Serialize)]
pub struct Reloads {
    pins: Vec<PinRow>,
    summary: String,
    doubt: Option<String>,
}

impl Reloads {
    /// `growing` has the paths of the holders that the same run found.
    pub fn judge(old: &OldCode, reloads: usize, growing: &[String], site_of: SiteOf) -> Self {
        let settled = reloads.saturating_sub(RECENT);
        let lasting = old.pins.iter().filter(|pin| pin.kept.generations.first().is_some_and(|&first| first < settled));
        let mut pins: Vec<_> = lasting.map(|pin| row(pin, reloads, growing, site_of)).collect();
        pins.sort_by_key(|row| Reverse((row.finding.severity, row.retained_bytes)));
        let doubt = (settled < PILE)
            .then(|| format!("Judging old code needs at least {} reloads, and this run had {reloads}.", PILE + RECENT));
        Self { pins, summary: summary(&old.kept, reloads), doubt }
    }
}

/// A pile has copies from both halves of the run. A list of the last few has not, nor has what booting left. The VM's
/// caches drop copies by chance, so there the number alone decides.
fn piles_up(pin: &Pin, reloads: usize) -> bool {
    let settled = reloads.saturating_sub(RECENT);
    let count = |range: std::ops::Range<Generation>| pin.kept.generations.range(range).count();
    let spans_run = count(0..settled / 2) > 0 && count(settled / 2..settled) > 0;
    count(0..settled) >= PILE && (spans_run || pin.keeper != Keeper::Program)
}

fn row(pin: &Pin, reloads: usize, growing: &[String], site_of: SiteOf) -> PinRow {
    let (kept, piles) = (&pin.kept, piles_up(pin, reloads));
    let rate = |total: u64| if piles { total as f64 / reloads as f64 } else { 0.0 };
    let severity = match pin.keeper {
        Keeper::Program if piles => Severity::High,
        _ if rate(kept.bytes) >= HEAVY_COPY_BYTES => Severity::Medium,
        _ => Severity::Low,
    };
    let explains = |path: &str| match pin.keeper {
        Keeper::Program => piles && pin.slots.iter().any(|slot| is_collection_of(path, slot) || leads_to(slot, path)),
        // The slots of a cache are written as the code that has them, which may hold a leak of its own.
        _ => leads_to(&pin.path, path),
    };
    PinRow {
        path: pin.path.clone(),
        fingerprint: words::fingerprint(&format!("old code in {}", pin.stable_path)),
        other_paths: pin.deeper_slots().cloned().collect(),
        series: (0..=reloads).map(|reload| kept.generations.range(..reload).count()).collect(),
        unit: "copies",
        objects_per_cycle: rate(kept.objects),
        bytes_per_cycle: rate(kept.bytes),
        retained_bytes: kept.bytes,
        allocation_sites: sites(pin, site_of),
        explains: (0..growing.len()).filter(|&index| explains(&growing[index])).collect(),
        finding: Finding { severity, ..finding(pin, reloads, severity) },
    }
}

fn sites(pin: &Pin, site_of: SiteOf) -> Vec<SiteRow> {
    let mut rows = BTreeMap::new();
    for (site, bytes) in pin.entries.iter().filter_map(|&(node, bytes)| Some((site_of(node)?.place(), bytes))) {
        let row = rows.entry(site.clone()).or_insert(SiteRow { site, count: 0, shallow_bytes: 0 });
        row.count += 1;
        row.shallow_bytes += bytes;
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by_key(|row| Reverse(row.shallow_bytes));
    rows
}

fn is_collection_of(path: &str, slot: &str) -> bool {
    slot.strip_prefix(path).is_some_and(|rest| rest.starts_with("[*]") || rest.starts_with(".keys[*]"))
}

fn leads_to(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[', ':']))
}

fn finding(pin: &Pin, reloads: usize, severity: Severity) -> Finding {
    let (kept, size) = (&pin.kept, words::bytes(pin.kept.bytes as f64));
    let fact = match severity {
        Severity::Low => format!("{} keeps {} ({size})", pin.path, copies(kept)),
        _ => format!("{} after {reloads} reloads", copies(kept)),
    };
    let derived = format!("keeps {} and {size}, which other holders may keep too", modules(kept));
    let (hypothesis, next) = advice(pin);
    Finding::new(code::OLD_CODE, fact, derived).about(&pin.path).advise(hypothesis, next)
}

fn advice(pin: &Pin) -> (&'static str, &'static str) {
    const RESTART: &str = "No program can empty this cache, but its size is fixed. Release the other holders, and restart the server when it is too large.";
    match pin.keeper {
        Keeper::Program if pin.path.ends_with(".ancestors") => (
            "Each reload mixes a new copy of a module into something that is not reloaded, and Ruby cannot take one out.",
            "Include it once, from a file that is not reloaded. A copy is freed only when all its holders let go.",
        ),
        Keeper::Program => (
            "It outlives a reload, and has a class, an instance or a block of the code that was unloaded.",
            "Keep the class's name instead, or drop the entry in Rails.application.reloader.before_class_unload. \
             A copy is freed only when all its holders let go.",
        ),
        Keeper::VmTable => (
            "Ruby remembers the methods that C code called, with their classes, until other calls take their slots.",
            RESTART,
        ),
        Keeper::InlineCache => ("Each call and constant in Ruby code remembers the class that it last met.", RESTART),
        Keeper::ClassCache => ("A class that is not reloaded remembers the methods that were called on it.", RESTART),
        Keeper::Jit => ("Machine code keeps the classes that it was compiled for.", "Turn the JIT off in development."),
    }
}

fn copies(kept: &Kept) -> String {
    let (name, count) = kept.copies.first().map_or(("", 0), |(name, count)| (name, *count));
    format!("{count} old {} of {name}", if count == 1 { "copy" } else { "copies" })
}

fn modules(kept: &Kept) -> String {
    match kept.copies.iter().map(|(_, count)| count).sum::<usize>() {
        1 => "1 old class or module".into(),
        count => format!("{} old classes and modules", words::count(count as f64)),
    }
}

fn summary(kept: &Kept, reloads: usize) -> String {
    if kept.copies.is_empty() {
        return format!("{reloads} reloads left no old class");
    }
    format!("{reloads} reloads left {} ({}), with {}", modules(kept), words::bytes(kept.bytes as f64), copies(kept))
}
