//! The collector's counters, and forced collection. None of it goes through a method that an app could override.

use super::finalizers;
use magnus::rb_sys::AsRawId;
use magnus::rb_sys::{AsRawValue, protect};
use magnus::value::LazyId;
use magnus::{Error, Ruby, Symbol, Value, r_hash::ForEach};
use rb_sys::{Qnil, Qtrue, VALUE};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A finalizer can release another object that has one. The limit ends a chain that renews itself.
const MAX_COLLECTIONS: usize = 4;

/// Fewer new objects than this cannot make a class look as if it grew, even if all of them are garbage.
const NEXT_TO_NOTHING: u64 = 100;

/// The keys of `GC.stat`. Asking for them one at a time needs no Hash.
static KEYS: OnceLock<Vec<String>> = OnceLock::new();

/// `GC.count` during the last collection that heapscope forced.
static FORCED: AtomicUsize = AtomicUsize::new(0);

/// All of `GC.stat`, in its order. Only the first call allocates a Ruby object, and loading the extension makes it.
pub fn gc_stat(ruby: &Ruby) -> Result<Vec<(String, u64)>, Error> {
    keys(ruby)?.iter().map(|key| Ok((key.clone(), counter(ruby, key)?))).collect()
}

fn keys(ruby: &Ruby) -> Result<&'static [String], Error> {
    if let Some(keys) = KEYS.get() {
        return Ok(keys);
    }
    let mut keys = Vec::new();
    let stat = ruby.hash_new();
    protect(|| {
        // SAFETY: the GVL is held, and the argument is a Hash.
        unsafe { rb_sys::rb_gc_stat(stat.as_raw()) };
        Qnil.into()
    })?;
    stat.foreach(|key: Symbol, _: Value| {
        keys.push(key.name()?.into_owned());
        Ok(ForEach::Continue)
    })?;
    latest(ruby, "state")?; // Interns the symbols that it answers with.
    Ok(KEYS.get_or_init(|| keys))
}

fn counter(ruby: &Ruby, key: &str) -> Result<u64, Error> {
    let key = ruby.sym_new(key).as_raw();
    let mut count = 0;
    protect(|| {
        // SAFETY: the GVL is held, and `protect` catches the error for an unknown key.
        count = unsafe { rb_sys::rb_gc_stat(key) };
        Qnil.into()
    })?;
    Ok(count as _)
}

/// One entry of `GC.latest_gc_info`.
fn latest(ruby: &Ruby, key: &str) -> Result<VALUE, Error> {
    let key = ruby.sym_new(key).as_raw();
    // SAFETY: the GVL is held, and `protect` catches the error for an unknown key.
    protect(|| unsafe { rb_sys::rb_gc_latest_gc_info(key) })
}

/// A major GC with an immediate sweep, even under `GC.disable`, which stays as it was.
///
/// An object with a finalizer keeps its slot until the finalizer has run, and the finalizer keeps what it refers to
/// for one collection more. So this runs them and collects again. What C code frees late, such as a file or a database's
/// statement, waits in the same way but keeps nothing. The `Err` is an interrupt that came meanwhile.
pub fn full_gc(ruby: &Ruby) -> Result<(), Error> {
    for _ in 0..MAX_COLLECTIONS {
        let finalizable = finalizers::count(ruby)?;
        scrub_stack();
        let had_finalizers = leaves_finalizers(ruby, || collect(ruby))?;
        ruby.thread_check_ints()?; // Ruby runs finalizers as an interrupt.
        if !had_finalizers || (finalizable.is_some() && finalizers::count(ruby)? == finalizable) {
            break;
        }
    }
    Ok(())
}

/// Zeroes the machine stack below the caller. The GC's own frames will lie there, and it takes any stale word in them
/// for a reference, which would keep a block's dropped value alive.
#[inline(never)]
pub fn scrub_stack() {
    std::hint::black_box(&mut [0_u8; 16 << 10]);
}

/// One major collection, even under `GC.disable`.
pub fn collect(_: &Ruby) -> Result<(), Error> {
    // SAFETY: the GVL is held. Only `rb_gc_start` can jump, and `protect` catches that.
    unsafe {
        let was_disabled = rb_sys::rb_gc_enable() == Qtrue as VALUE;
        FORCED.store(rb_sys::rb_gc_count() as usize + 1, Relaxed);
        let collected = protect(|| rb_sys::rb_gc_start());
        if was_disabled {
            rb_sys::rb_gc_disable();
        }
        collected.map(drop)
    }
}

/// Whether heapscope forced the latest collection, which has this number.
pub fn is_own_collection(number: usize) -> bool {
    FORCED.load(Relaxed) == number
}

/// Whether the sweep in `collect` found objects to finalize.
#[cfg(not(ruby_gte_3_4))]
fn leaves_finalizers(ruby: &Ruby, collect: impl FnOnce() -> Result<(), Error>) -> Result<bool, Error> {
    collect()?;
    Ok(counter(ruby, "heap_final_slots")? > 0)
}

/// Whether the sweep in `collect` found objects to finalize. These Rubies finalize them before `collect` returns, so
/// the count is read from a hook at the sweep's end. Beside a Ractor there is no hook, and the answer is no.
#[cfg(ruby_gte_3_4)]
fn leaves_finalizers(ruby: &Ruby, collect: impl FnOnce() -> Result<(), Error>) -> Result<bool, Error> {
    static SWEEPS_WITH_FINALIZERS: AtomicUsize = AtomicUsize::new(0);

    unsafe extern "C" fn swept(_: rb_sys::rb_event_flag_t, key: VALUE, _: VALUE, _: rb_sys::ID, _: VALUE) {
        // SAFETY: the key has been read once already, so this neither raises nor allocates.
        if unsafe { rb_sys::rb_gc_stat(key) } > 0 {
            SWEEPS_WITH_FINALIZERS.fetch_add(1, Relaxed);
        }
    }

    if super::hook_hazard::hook_hazard(ruby)?.is_some() {
        return collect().map(|()| false);
    }
    counter(ruby, "heap_final_slots")?;
    let key = ruby.sym_new("heap_final_slots").as_raw();
    let before = SWEEPS_WITH_FINALIZERS.load(Relaxed);
    // SAFETY: the GVL is held, and the key is a static Symbol. `collect` returns Ruby's jumps, so the hook is removed.
    unsafe {
        rb_sys::rb_add_event_hook(Some(swept), rb_sys::RUBY_INTERNAL_EVENT_GC_END_SWEEP, key);
        let collected = collect();
        rb_sys::rb_remove_event_hook(Some(swept));
        collected.map(|()| SWEEPS_WITH_FINALIZERS.load(Relaxed) != before)
    }
}

/// Whether the heap holds next to no garbage: the last GC was major, it is over, and little was allocated since.
///
/// Once a sweep is over, each live slot was either marked by that GC or filled after it. So the difference between the
/// two counters is what has been allocated since, and no hook has to note when the GC ended.
pub fn just_collected(ruby: &Ruby) -> bool {
    let check = || -> Result<bool, Error> {
        let is_major = latest(ruby, "major_by")? != Qnil as VALUE;
        let is_over = latest(ruby, "state")? == ruby.sym_new("none").as_raw();
        let since = counter(ruby, "heap_live_slots")?.saturating_sub(counter(ruby, "heap_marked_slots")?);
        Ok(is_major && is_over && since < NEXT_TO_NOTHING)
    };
    // A third-party collector lacks these keys, and then nothing shows that the heap is clean.
    check().unwrap_or(false)
}

/// The time that the GC has taken in this process. It calls no Ruby method, so no interrupt can come of it.
pub fn gc_millis(ruby: &Ruby) -> u64 {
    static TIME: magnus::value::LazyId = magnus::value::LazyId::new("time");
    ruby.gc_stat(*TIME).unwrap_or(0) as u64
}

/// Whether a collection is marking or sweeping.
pub fn is_collecting(ruby: &Ruby) -> Result<bool, Error> {
    Ok(latest(ruby, "state")? != ruby.sym_new("none").as_raw())
}

#[cfg(target_os = "linux")]
pub fn allocated_objects(ruby: &Ruby) -> Result<u64, Error> {
    counter(ruby, "total_allocated_objects")
}

/// Whether an incremental marking is under way. After its first call, it makes no object.
pub fn is_marking(ruby: &Ruby) -> bool {
    static NAMES: [LazyId; 2] = [LazyId::new("state"), LazyId::new("marking")];
    // SAFETY: the GVL is held, and Ruby knows the key, so it does not raise. Symbols of interned names never move.
    let [key, marking] =
        NAMES.each_ref().map(|name| unsafe { rb_sys::rb_id2sym(LazyId::get_inner_with(name, ruby).as_raw()) });
    // SAFETY: as above.
    unsafe { rb_sys::rb_gc_latest_gc_info(key) == marking }
}
