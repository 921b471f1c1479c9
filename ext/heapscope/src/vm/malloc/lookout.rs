//! What a peak does at Ruby's safe points: it notes the stack, or walks the heap, as its schedule says.
//!
//! None of it calls a Ruby method, so the GVL is kept and no interrupt of the app's is taken. All of it has a seat at the
//! gate, so what it allocates is in no watch. The watches' lock is not held during a walk.

use super::gate::{self, Seat};
use super::peak_state::PeakState;
use super::watch::{Purpose, Watch};
use super::watches::{self, Watches};
use crate::vm::base::own_work::OwnWork;
use crate::vm::heap::{Dropped, Epoch, Pause, StackNote, capture_owners, collect, require_alone};
use crate::vm::process::os::cpu_nanos;
use heapscope_core::native::{Blocks, Limits};
use heapscope_core::peak::{Fate, Moment, Needed, Sighting, Step};
use magnus::Ruby;
use std::time::Instant;

pub const NO_ROOM: &str = "there was too little memory or stack to find the holders";
/// About as many as are taken in the last tenth of a rise.
const MAX_NOTES: usize = 8;
/// Variables that go are worth a walk if they held one part in this many of the peak.
const LEAST_DROPPED: u64 = 10;
/// The most that a walk and its paths take for each object. A walk that needs less than the second figure is not checked.
const BYTES_PER_OBJECT: u64 = 120;
const LEAST_NEED: u64 = 8 << 20;

/// `patch_new` is called if a peak is on, to take in the libraries that have been loaded since.
///
/// # Safety
/// Only the postponed job may call it.
pub unsafe fn at_safe_point(patch_new: fn()) {
    // SAFETY: Ruby runs a postponed job on one of its threads, with the GVL and outside the GC.
    let ruby = &unsafe { Ruby::get_unchecked() };
    let own = OwnWork::begin(ruby);
    // SAFETY: as above.
    unsafe { watches::read_lines() };
    let peaks = |all: &mut Watches| all.ids(|watch| matches!(watch.purpose, Purpose::Peak(_)));
    let ids = seated(|seat| Watches::in_hook(seat, peaks)).unwrap_or_default();
    let _own = collect_if_wanted(ruby, &ids, own);
    for id in ids {
        patch_new();
        match next_step(ruby, id, false) {
            Some(Step::Note) if note(ruby, id) => look(ruby, id, Step::WalkLate),
            Some(Step::Note) => {}
            Some(step) => look(ruby, id, step),
            None => {}
        }
    }
}

/// The GC runs outside the seat, because the hooks must see its frees. It is not heapscope's own work, because the
/// app's finalizers run in it, as Ruby runs them in a postponed job of its own.
fn collect_if_wanted(ruby: &Ruby, ids: &[u64], own: OwnWork) -> OwnWork {
    let wanted = |state: &mut PeakState, _: &mut Blocks| state.needed.as_ref().is_some_and(Needed::wants_collection);
    if !ids.iter().any(|&id| seated(|seat| with_peak(seat, id, wanted)) == Some(true)) {
        return own;
    }
    drop(own);
    let collected = collect(ruby).is_ok();
    let own = OwnWork::begin(ruby);
    for &id in ids.iter().filter(|_| collected) {
        seated(|seat| with_peak(seat, id, |state, blocks| state.needed.iter_mut().for_each(|it| it.collected(blocks))));
    }
    own
}

pub fn next_step(ruby: &Ruby, id: u64, is_end: bool) -> Option<Step> {
    seated(|seat| {
        if let Err(reason) = require_alone() {
            return with_peak(seat, id, |state, _| state.walk_lost = Some(reason)).and(None);
        }
        let (objects, collections) = (live_objects(ruby), ruby.gc_count());
        with_peak(seat, id, |state, blocks| {
            if state.needed.is_some() {
                return None;
            }
            state.review(blocks);
            state.schedule.step(Moment { seconds: cpu_seconds_since(state.cpu_at_start), objects, collections, is_end })
        })?
    })
}

/// Walks the heap, and keeps what it saw unless the last walk's is the better answer.
pub fn look(ruby: &Ruby, id: u64, step: Step) {
    let sighting = walk(ruby, id, step);
    seated(|seat| {
        with_peak(seat, id, |state, _| {
            let is_worse =
                |new: &Sighting| step == Step::WalkLate && state.sighting.iter().any(|old| old.outlasts(new));
            state.sighting = sighting.filter(|new| !is_worse(new)).or(state.sighting.take());
        })
    });
    note(ruby, id);
}

pub fn walk(ruby: &Ruby, id: u64, step: Step) -> Option<Sighting> {
    let _own = OwnWork::begin(ruby);
    // This may finish a GC, whose frees the hooks must see. So it comes before the seat.
    let pause = Pause::begin(ruby);
    // So does this object. A thread's first one may begin a watch for the request that it helps, which takes a seat.
    ruby.ary_new();
    seated(|seat| {
        let (began, cpu_before, objects) = (Instant::now(), cpu_nanos(), live_objects(ruby));
        // A walk on the way up may fall just after a lasting variable has gone, and then only the notes have its name.
        let has_dropped = follow(ruby, seat, id).is_some_and(|(_, dropped, _)| !dropped.objects.is_empty());
        let (peak, live, mut seen, notes, is_whole_run) = with_peak(seat, id, |state, blocks| {
            drop_stale_notes(ruby, state);
            let swept = blocks.freed().filter_map(|block| Some((block, Fate::of_swept(&block, &state.classes)?)));
            let notes = std::mem::take(&mut state.notes);
            (blocks.peak(), blocks.live().collect::<Vec<_>>(), swept.collect::<Vec<_>>(), notes, state.whole.is_some())
        })?;
        let (levels, notes): (Vec<_>, Vec<_>) = notes.into_iter().unzip();
        let named = if step == Step::WalkLate || has_dropped { &notes[..] } else { &[] };
        let found = require_room(objects).and_then(|()| capture_owners(ruby, &pause, named, &live, is_whole_run));
        let mut found = found.and_then(|(heap, fates)| {
            seen.extend(live.into_iter().map(|(_, block)| block).zip(fates));
            Sighting::new(peak, &heap, seen).map_err(|_| NO_ROOM)
        });
        with_peak(seat, id, |state, _| {
            state.schedule.walked(peak, objects, cpu_seconds_since(cpu_before));
            (state.started, state.walk_lost) = (state.started + began.elapsed(), found.as_ref().err().copied());
            let is_blind = std::mem::take(&mut state.has_missed_drop) && step == Step::WalkLate;
            found.iter_mut().for_each(|it| it.is_blind = is_blind);
            state.notes = levels.into_iter().zip(notes).collect();
        })?;
        found.ok()
    })
}

/// A program that is near its container's limit must not be killed for a walk.
fn require_room(objects: u64) -> Result<(), &'static str> {
    let need = objects * BYTES_PER_OBJECT;
    if need > LEAST_NEED && Limits::of_this_process().too_tight_for(need).is_some() { Err(NO_ROOM) } else { Ok(()) }
}

/// Reads the stack. Gives that, the lasting variables that have gone from it, and the peak.
fn follow(ruby: &Ruby, seat: &Seat, id: u64) -> Option<(StackNote, Dropped, u64)> {
    require_alone().ok()?;
    let (epoch, note) = (Epoch::now(ruby), StackNote::take(ruby)?);
    with_peak(seat, id, |state, blocks| {
        let dropped = state.follow(&note, epoch, blocks.peak());
        state.has_missed_drop |= dropped.is_past(ruby);
        (note, dropped, blocks.peak())
    })
}

/// True if a walk can wait no longer. The notes from before are then left as they are.
fn note(ruby: &Ruby, id: u64) -> bool {
    let is_urgent = seated(|seat| {
        let (note, dropped, peak) = follow(ruby, seat, id)?;
        if dropped.may_hold(ruby, peak / LEAST_DROPPED, &note) {
            return Some(true);
        }
        with_peak(seat, id, |state, _| {
            drop_stale_notes(ruby, state);
            state.notes.truncate(MAX_NOTES - 1);
            state.notes.push((peak, note));
            false
        })
    });
    is_urgent == Some(true)
}

fn drop_stale_notes(ruby: &Ruby, state: &mut PeakState) {
    // One large block may have come since the newest, which is then still the nearest to the top.
    let newest = state.notes.last().map(|&(peak, _)| peak);
    state.notes.retain(|(peak, note)| (state.schedule.is_near(*peak) || Some(*peak) == newest) && note.is_good(ruby));
}

fn cpu_seconds_since(nanos: u64) -> f64 {
    cpu_nanos().saturating_sub(nanos) as f64 / 1e9
}

fn live_objects(ruby: &Ruby) -> u64 {
    static LIVE_SLOTS: magnus::value::LazyId = magnus::value::LazyId::new("heap_live_slots");
    ruby.gc_stat(*LIVE_SLOTS).unwrap_or(0) as u64
}

/// `None` if the gate is shut, or the work panics.
pub fn seated<T>(work: impl FnOnce(&Seat) -> Option<T>) -> Option<T> {
    let mut outcome = None;
    gate::pass(|seat| work(seat).map(|it| outcome = Some(it)));
    outcome
}

pub fn with_peak<T>(seat: &Seat, id: u64, work: impl FnOnce(&mut PeakState, &mut Blocks) -> T) -> Option<T> {
    Watches::in_hook(seat, |all| match all.find(id)? {
        Watch { purpose: Purpose::Peak(state), blocks, .. } => Some(work(state, blocks)),
        _ => None,
    })?
}
