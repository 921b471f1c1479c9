//! Finds the collections that are growing and the objects that have them, so that a capture can save their bounds.
//!
//! Each search is one pass over the heap's pages, and keeps no graph.

use super::layout::Layout;
use super::memo::Memo;
use super::object::{Object, id_name};
use super::pages::Page;
use super::pause::Pause;
use super::ractors::require_single_ractor;
use crate::vm::base::gvl_cell::GvlCell;
use heapscope_core::{Result as CoreResult, TryPush};
use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::{Error, RArray, Ruby, Value};
use rb_sys::ruby_value_type::*;
use rb_sys::{ID, VALUE};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Programs are full of shorter ones. A String's length is counted in units of `STRING_UNIT` bytes.
const MIN_LENGTH: usize = 16;
const STRING_UNIT: usize = 1024;
/// One that was not there before may have moved, or replaced another. A shorter one is a request's own.
const MIN_NEW_LENGTH: usize = 128;
/// A Hash with more entries is data, and no way to a cache.
const MAX_WAY_ENTRIES: usize = 16;
const MAX_REMEMBERED: usize = 50_000;
const MAX_FOUND: usize = 256;
/// For each object. Thousands may share one, and the garbage of an earlier reading has a few.
const MAX_LINKS: usize = 64;
/// Ruby lets any thread run for this long while others wait.
const MAX_PASS: Duration = Duration::from_millis(100);

/// The least length that each long collection has had, by its address. One that has moved only seems to be new.
static LEAST: GvlCell<FxHashMap<usize, usize>> = GvlCell::new();

/// The objects that were made while bounds were read. A heap's count stands for the program's work, so it has none.
static OWN_OBJECTS: AtomicU64 = AtomicU64::new(0);

pub fn add_own_objects(count: u64) {
    OWN_OBJECTS.fetch_add(count, Relaxed);
}

pub(super) fn own_objects() -> u64 {
    OWN_OBJECTS.load(Relaxed)
}

/// Two lists. One has the Arrays, Hashes and Strings that are longer than an earlier call saw them, most gain first,
/// and then the new ones; the first call gives none. The other has every instance of `native`, which are C classes.
pub fn grown_collections(ruby: &Ruby, native: RArray) -> Result<(RArray, RArray), Error> {
    // No class may move between here and the search.
    let _still = Pause::begin(ruby);
    let classes = (0..native.len()).map(|index| Ok(native.entry::<Value>(index as isize)?.as_raw()));
    let classes = classes.collect::<Result<Vec<_>, Error>>()?;
    let (mut long, mut instances, mut is_wanted) = (Vec::new(), Vec::new(), Memo::default());
    let _pause = search(ruby, |page, is_late| {
        for object in page.slots().flatten() {
            if let Some(class) = (object.ty() == RUBY_T_DATA).then(|| object.class()).flatten() {
                let inherits = || class.lineage().any(|ancestor| classes.contains(&ancestor.value()));
                let known = is_wanted.get(&class).copied();
                if known.map_or_else(|| is_wanted.insert(class, inherits()).copied(), Ok)? {
                    instances.try_push(object)?;
                }
            } else if !is_late {
                let length = length(object);
                if length >= MIN_LENGTH && long.len() < MAX_REMEMBERED && !is_frozen(object) && !object.is_internal() {
                    long.try_push((object, length))?;
                }
            }
        }
        Ok(())
    })?;
    let mut grown = Vec::new();
    LEAST.with(|least| {
        let (earlier, mut now) = (least.take(), FxHashMap::default());
        for &(object, length) in &long {
            let before = earlier.as_ref().and_then(|earlier| earlier.get(&(object.value() as usize)).copied());
            now.insert(object.value() as usize, before.map_or(length, |before| before.min(length)));
            if earlier.is_some() && before.map_or(length >= MIN_NEW_LENGTH, |before| before < length) {
                grown.push((Reverse((before.is_some(), length - before.unwrap_or(0))), object));
            }
        }
        *least = Some(now);
    });
    grown.sort_unstable_by_key(|&(gain, _)| gain);
    let list = |objects: &[Object]| ruby.ary_try_from_iter(objects.iter().map(|&it| Ok::<_, Error>(shown(it))));
    Ok((list(&Vec::from_iter(grown.iter().take(MAX_FOUND).map(|it| it.1)))?, list(&instances)?))
}

/// `[holder, name, object]` for each variable, constant, member or small Hash that has one of `objects`. A member and
/// a Hash's value have no name.
pub fn links_to(ruby: &Ruby, objects: RArray) -> Result<RArray, Error> {
    // No object may move between here and the search.
    let _still = Pause::begin(ruby);
    let wanted = (0..objects.len()).map(|index| Ok((objects.entry::<Value>(index as isize)?.as_raw(), MAX_LINKS)));
    let mut wanted = wanted.collect::<Result<FxHashMap<_, _>, Error>>()?;
    let mut links: Vec<(Object, Option<ID>, VALUE)> = Vec::new();
    let mut visit = |holder: Object| {
        let mut note = |name, value| match wanted.get_mut(&value) {
            Some(left) if *left > 0 && !holder.is_internal() => {
                *left -= 1;
                links.try_push((holder, name, value))
            }
            _ => Ok(()),
        };
        match holder.ty() {
            RUBY_T_OBJECT => holder.variables().each(|name, value| note(Some(name), value)).map(drop),
            RUBY_T_CLASS | RUBY_T_MODULE => {
                holder.variables().each(|name, value| note(Some(name), value))?;
                Layout::get().each_constant(holder, |name, value, _| note(Some(name), value))
            }
            RUBY_T_STRUCT if holder.class_value() != 0 => holder.members().try_for_each(|value| note(None, value)),
            RUBY_T_HASH if length(holder) <= MAX_WAY_ENTRIES => holder.each_entry(|_, value| note(None, value)),
            _ => Ok(()),
        }
    };
    let _pause =
        search(ruby, |page, is_late| if is_late { Ok(()) } else { page.slots().flatten().try_for_each(&mut visit) })?;
    ruby.ary_try_from_iter(links.into_iter().map(|(holder, name, value)| {
        // SAFETY: it is one of `objects`.
        Ok((shown(holder), name.and_then(id_name), unsafe { Value::from_raw(value) }))
    }))
}

/// Gives `visit` each page, and whether the time is up. What it collects is good for as long as the pause lasts.
fn search(ruby: &Ruby, mut visit: impl FnMut(Page, bool) -> CoreResult<()>) -> Result<Pause, Error> {
    crate::vm::base::modular_gc::require_default_gc(ruby)?;
    let _headroom = crate::vm::base::headroom::secure(ruby)?;
    require_single_ractor(ruby)?;
    let (pause, deadline) = (Pause::begin(ruby), Instant::now() + MAX_PASS);
    pause.run(ruby, || Page::all(&pause)?.into_iter().try_for_each(|page| visit(page, Instant::now() >= deadline)))?;
    Ok(pause)
}

#[inline]
fn length(object: Object) -> usize {
    match object.ty() {
        RUBY_T_ARRAY => object.elements().len(),
        RUBY_T_STRING => object.string_len() / STRING_UNIT,
        // SAFETY: it is a Hash, and this reads its count.
        RUBY_T_HASH => unsafe { rb_sys::rb_hash_size_num(object.value()) as usize },
        _ => 0,
    }
}

fn is_frozen(object: Object) -> bool {
    object.has_flag(rb_sys::ruby_fl_type::RUBY_FL_FREEZE as VALUE)
}

fn shown(object: Object) -> Value {
    // SAFETY: every caller has checked that Ruby code may see the object, and still holds the pause.
    unsafe { Value::from_raw(object.value()) }
}
