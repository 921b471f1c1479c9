//! The collector's counters, and forced collection. None of it goes through a method that an app could override.

use magnus::rb_sys::{AsRawValue, protect};
use magnus::{Error, Ruby, Symbol, Value, r_hash::ForEach};
use rb_sys::{Qnil, Qtrue, VALUE};
use std::sync::OnceLock;

/// A finalizer can release another object that has one. The limit ends a chain that renews itself.
const MAX_COLLECTIONS: usize = 4;

/// Fewer new objects than this cannot make a class look as if it grew, even if all of them are garbage.
const NEXT_TO_NOTHING: u64 = 100;

/// The keys of `GC.stat`. Asking for them one at a time needs no Hash.
static KEYS: OnceLock<Vec<String>> = OnceLock::new();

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
/// for one collection more. So this runs them and collects again. The `Err` is an interrupt that came meanwhile.
pub fn full_gc(ruby: &Ruby) -> Result<(), Error> {
    for _ in 0..MAX_COLLECTIONS {
        let had_finalizers = collect(ruby)?;
        ruby.thread_check_ints()?; // Ruby runs finalizers as an interrupt.
        if !had_finalizers {
            break;
        }
    }
    Ok(())
}

/// Collects once, and says whether that left objects to finalize.
fn collect(ruby: &Ruby) -> Result<bool, Error> {
    // SAFETY: the GVL is held. Only `rb_gc_start` can jump, and `protect` catches that.
    unsafe {
        let was_disabled = rb_sys::rb_gc_enable() == Qtrue as VALUE;
        let collected = protect(|| rb_sys::rb_gc_start());
        if was_disabled {
            rb_sys::rb_gc_disable();
        }
        collected?;
    }
    Ok(counter(ruby, "heap_final_slots")? > 0)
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
