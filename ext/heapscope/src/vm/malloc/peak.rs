//! Follows the memory that is allocated from now on, in `malloc`'s blocks and in Ruby's slots.

use super::gate::Seat;
use super::lookout::{self, NO_ROOM, seated, with_peak};
use super::patch::{Handle, LOST};
use super::peak_slots::Slots;
use super::peak_state::PeakState;
use super::watch::Purpose;
use crate::vm::alloc::compaction;
use crate::vm::alloc::hook::{Hook, Hooked};
use crate::vm::base::headroom;
use crate::vm::heap::Epoch;
use heapscope_core::heap::SiteId;
use heapscope_core::native::{Block, Memory};
use heapscope_core::peak::{Account, Ending, Growth, Line, Needed, Peak, Program, Sighting, Spans, Step, account};
use magnus::{Error, Ruby};
use std::sync::Arc;

/// If more than one part in this many of what is held has no variable, the end of the watch may know its name.
const NAMELESS_PARTS: u64 = 5;
/// A whole program seldom ends by assigning its result.
const NAMELESS_PARTS_OF_PROGRAM: u64 = 2;

/// It may be started and finished on any threads, with any code between.
pub struct PeakSampler {
    slots: Hooked<Hook<Slots>>,
    handle: Handle,
}

impl PeakSampler {
    /// The inner error is a clause that says why `malloc` cannot be sampled.
    pub fn start(
        ruby: &Ruby,
        library_prefixes: Vec<String>,
        is_whole_run: bool,
    ) -> Result<Result<Self, &'static str>, Error> {
        // The first reading makes symbols, which a safe point must not.
        Epoch::now(ruby);
        let purpose = || Purpose::Peak(Box::new(PeakState::new(is_whole_run)));
        let handle = match Handle::start(ruby, library_prefixes, Peak::gap(0), purpose) {
            Ok(handle) => handle,
            Err(reason) => return Ok(Err(reason)),
        };
        let slots = Arc::new(Slots::new(handle.0));
        compaction::follow(ruby, Arc::downgrade(&slots) as _);
        Ok(Ok(Self { slots: Hook::install(ruby, slots)?, handle }))
    }

    /// From now on it follows what is [`Needed`]. It runs the GC for that, and walks no heap.
    pub fn leave_out_garbage(&self) {
        seated(|seat| with_peak(seat, self.handle.0, |state, _| state.needed = Some(Needed::default())));
    }

    /// Call it as a watched block returns, before any Ruby method, to learn what it last put in its variables.
    pub fn returned(&self, ruby: &Ruby) {
        let read = |state: &mut PeakState| state.notes.iter_mut().for_each(|(_, note)| note.read_assignments(ruby));
        seated(|seat| with_peak(seat, self.handle.0, |state, _| read(state)));
    }

    pub fn finish(self, ruby: &Ruby) -> Result<Peak, &'static str> {
        let id = self.handle.0;
        let last_step = lookout::next_step(ruby, id, true);
        if last_step == Some(Step::WalkLate) {
            lookout::look(ruby, id, Step::WalkLate);
        }
        let (mut top, sighting) = self.top()?;
        let is_early = sighting.as_ref().zip(top.ending.as_ref()).is_some_and(|(it, ending)| it.is_early(ending));
        let mut best = sighting.and_then(|sighting| top.explain(ruby, &sighting));
        let lacks_names = best.as_ref().is_some_and(|Explained { account, .. }| {
            account.nameless_bytes * if top.ending.is_some() { NAMELESS_PARTS_OF_PROGRAM } else { NAMELESS_PARTS }
                > account.nameless_bytes + account.named_bytes
        });
        let seeks_names = last_step == Some(Step::Note) && lacks_names;
        let late = (seeks_names || is_early).then(|| lookout::walk(ruby, id, Step::WalkLate)).flatten();
        if let Some(mut late) = late.and_then(|sighting| top.explain(ruby, &sighting)) {
            match &mut best {
                Some(it) if !seeks_names || it.account.named_bytes >= late.account.named_bytes => {
                    it.account.growth = std::mem::take(&mut late.account.growth);
                }
                _ => best = Some(late),
            }
        }
        self.conclude(top, best)
    }

    /// The peak until now, by the last walk. The watch goes on.
    pub fn so_far(&self, ruby: &Ruby) -> Result<Peak, &'static str> {
        let (mut top, mut sighting) = self.top()?;
        let best = sighting.as_ref().and_then(|sighting| top.explain(ruby, sighting));
        seated(|seat| with_peak(seat, self.handle.0, |state, _| state.sighting = sighting.take()));
        self.conclude(top, best)
    }

    /// It takes the last walk's sighting out of the watch.
    fn top(&self) -> Result<(Top, Option<Sighting>), &'static str> {
        let slots_lost =
            self.slots.as_ref().map_or_else(|hazard| Some(&**hazard), |hook| hook.lost()).map(String::from);
        let top = self.handle.with(|watch| {
            watch.changed();
            let Purpose::Peak(state) = &mut watch.purpose else { return None };
            let needed = state.needed.as_ref().and_then(Needed::top);
            let (bytes, blocks) = needed.unwrap_or_else(|| (watch.blocks.peak(), watch.blocks.of_peak().collect()));
            let peak = Peak {
                bytes,
                seconds: state.started.elapsed().as_secs_f64(),
                holders: Vec::new(),
                lines: Vec::new(),
                walked_at: None,
                is_blind: false,
                walk_lost: state.walk_lost,
                curve: state.curve.points().into(),
                slots_lost,
                program: None,
            };
            let ending = state.whole.as_ref().map(|whole| Ending {
                left: watch.blocks.live().map(|(_, block)| block).collect(),
                spans: Spans::new(whole.serials.points()),
                running: whole.running(watch.blocks.peak()),
            });
            Some((Top { peak, blocks, classes: state.classes.clone(), ending }, state.sighting.take()))
        });
        top.flatten().ok_or(LOST)
    }

    fn conclude(&self, top: Top, best: Option<Explained>) -> Result<Peak, &'static str> {
        let walked_at = best.as_ref().map(|it| it.level.min(top.peak.bytes));
        let is_blind = best.as_ref().is_some_and(|it| it.is_blind);
        let (account, memory) = match best {
            Some(Explained { account, memory, .. }) => (account, memory),
            None => (account(&top.blocks, &top.classes, None, top.ending.as_ref()).map_err(|_| NO_ROOM)?, None),
        };
        let Account { holders, lines, loads, growth, .. } = account;
        let named = self.handle.with(|watch| {
            let at = |site: Option<SiteId>| site.map(|id| watch.site(id));
            let line =
                |Line { site, class_name, is_garbage, bytes }| Line { site: at(site), class_name, is_garbage, bytes };
            let grown = |Growth { path, class_name, series, site }| Growth { path, class_name, series, site: at(site) };
            let program = top.ending.map(|_| Program {
                memory,
                loads: loads.into_iter().filter_map(|(id, bytes)| Some((watch.loaded_file(id)?, bytes))).collect(),
                growth: growth.into_iter().map(grown).collect(),
            });
            Peak { lines: lines.into_iter().map(line).collect(), holders, walked_at, is_blind, program, ..top.peak }
        });
        named.ok_or(LOST)
    }
}

/// The peak's own figures, and its blocks.
struct Top {
    peak: Peak,
    blocks: Vec<Block>,
    classes: Vec<String>,
    ending: Option<Ending>,
}

/// The peak by one walk.
struct Explained {
    level: u64,
    is_blind: bool,
    memory: Option<Memory>,
    account: Account,
}

impl Top {
    /// The seat keeps this work out of an outer peak.
    fn explain(&mut self, ruby: &Ruby, sighting: &Sighting) -> Option<Explained> {
        let (_seat, headroom) = (Seat::take(), headroom::secure(ruby).ok());
        let divide = |_| account(&self.blocks, &self.classes, Some(sighting), self.ending.as_ref()).ok();
        let account = headroom.as_ref().and_then(divide).or_else(|| self.peak.walk_lost.replace(NO_ROOM).and(None))?;
        Some(Explained { level: sighting.level, is_blind: sighting.is_blind, memory: sighting.memory.clone(), account })
    }
}
