//! Captures the heap from a safe point in the app's code, and finds the object that each sampled block belongs to.

use super::classes::Classes;
use super::gc_stat::scrub_stack;
use super::layout::Layout;
use super::object::Object;
use super::pages::Page;
use super::pause::Pause;
use super::prepare::Prepared;
use super::probe::{WORD, word};
use super::stack_note::StackNote;
use super::walk::{Capture, graph};
use crate::vm::process::memory::Gauge;
use heapscope_core::heap::{Heap, NodeId};
use heapscope_core::native::Block;
use heapscope_core::peak::Fate;
use heapscope_core::{Result, try_filled};
use magnus::Ruby;
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;
use rustc_hash::FxHashMap;

const RACTORS: &str = "another Ractor may have been running";
const NO_ROOM: &str = "there was too little memory or stack to walk the heap";

/// A Hash with this flag has a `st_table`, which is this many words long and points to its bins and its entries.
const HAS_TABLE: VALUE = rb_sys::ruby_fl_type::RUBY_FL_USER3 as VALUE;
const TABLE_WORDS: usize = 7;

/// Fails unless this is known, without a call, to be the only Ractor.
pub fn require_alone() -> std::result::Result<(), &'static str> {
    Layout::get().ractors.filter(|count| count.get() == 1).map(drop).ok_or(RACTORS)
}

/// Each of `blocks`, which have their addresses, gets a fate. It calls no Ruby method, so no
/// other thread runs and no interrupt comes. The error is a clause for a report.
pub fn capture_owners(
    ruby: &Ruby,
    pause: &Pause,
    notes: &[StackNote],
    blocks: &[(usize, Block)],
    with_memory: bool,
) -> std::result::Result<(Heap, Vec<Fate>), &'static str> {
    require_alone()?;
    let prepared = Prepared::without_calls(ruby, pause, notes).map_err(|_| NO_ROOM)?;
    let reading = with_memory.then(|| Gauge::read(ruby)).flatten().map(Gauge::with_allocator);
    let found = pause.run(ruby, || {
        let capture = graph(pause, &prepared, Default::default(), reading, None)?;
        fates(pause, &capture, blocks).map(|fates| (capture.heap, fates))
    });
    // No stale pointer on this stack may keep the roots, or what the walk passed, alive.
    let cleared = prepared.values.clear();
    scrub_stack();
    cleared.and(found).map_err(|_| NO_ROOM)
}

fn fates(pause: &Pause, capture: &Capture, blocks: &[(usize, Block)]) -> Result<Vec<Fate>> {
    let places = |is_slot: bool| -> FxHashMap<usize, usize> {
        let of_kind = blocks.iter().zip(0..).filter(|((_, block), _)| block.class.is_some() == is_slot);
        of_kind.map(|(&(address, _), place)| (address, place)).collect()
    };
    let (slots, buffers) = (places(true), places(false));
    let (mut fates, mut classes) = (try_filled(Fate::Native, blocks.len())?, Classes::new());
    let mut owners = FxHashMap::<usize, Vec<usize>>::default();
    for page in Page::all(pause)? {
        for object in page.slots().flatten() {
            let slot = object.value() as usize;
            let mut own =
                |place: Option<&usize>| place.into_iter().for_each(|&it| owners.entry(slot).or_default().push(it));
            own(slots.get(&slot));
            each_buffer(object, page.stride, |address| own(buffers.get(&address)));
        }
    }
    for (&address, places) in &owners {
        // SAFETY: it was found on a page within this pause.
        let class = &classes.entry_of(unsafe { Object::new_unchecked(address as VALUE) })?.class.name;
        places.iter().for_each(|&place| fates[place] = Fate::Garbage(class.clone()));
    }
    // Of two that share a buffer, the one that is nearer to a root has it.
    for (node, address) in capture.addresses.iter().enumerate().rev() {
        owners.get(address).into_iter().flatten().for_each(|&place| fates[place] = Fate::Held(NodeId(node as u32)));
    }
    Ok(fates)
}

/// Visits each word that may point to a buffer of the object's own.
#[inline]
fn each_buffer(object: Object, slot_bytes: usize, mut visit: impl FnMut(usize)) {
    let (slot, words) = (object.value() as usize, object.words());
    match object.ty() {
        RUBY_T_STRING if !object.has_flag(rb_sys::ruby_rstring_flags::RSTRING_NOEMBED as VALUE) => {}
        RUBY_T_ARRAY if object.has_flag(rb_sys::ruby_rarray_flags::RARRAY_EMBED_FLAG as VALUE) => {}
        RUBY_T_HASH if object.has_flag(HAS_TABLE) => {
            // The table follows the default value in the slot, or else the word before that value points to it.
            let table = match Layout::get().hash_default {
                Some(2) if slot_bytes >= (3 + TABLE_WORDS) * WORD => slot + 3 * WORD,
                Some(3) if cfg!(ruby_lt_3_3) && words[2] != 0 => words[2] as usize,
                _ => return,
            };
            visit(table);
            // SAFETY: the table lies within the slot, or the Hash owns it and has not been swept.
            (1..TABLE_WORDS).for_each(|index| visit(unsafe { word(table, index) }));
        }
        _ => words[2..].iter().for_each(|&word| visit(word as usize)),
    }
}
