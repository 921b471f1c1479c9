//! Reads the count that YJIT keeps of its own bytes from `malloc`, from Ruby 3.3.
//!
//! Ruby tells it only through a method, which neither a hook nor a capture may call. So the method is called once, and
//! the count is then known as the one word among Ruby's variables that has its value.

use magnus::value::ReprValue;
use magnus::{Error, Module, RClass, RHash, RModule, Ruby, Value};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// The count may change before the search, or another word may equal it. After this many searches it stays unknown.
const MAX_SEARCHES: usize = 20;
/// Ruby 3.3's answer includes a copy of a source file's path, which is freed before the method returns.
#[cfg(target_os = "linux")]
const MOST_FREED: usize = if cfg!(ruby_gte_3_4) { 0 } else { 256 };

static COUNT: AtomicPtr<usize> = AtomicPtr::new(std::ptr::null_mut());
static SEARCHES: AtomicUsize = AtomicUsize::new(0);
/// The count at the last search. Another search for the same value would fail too.
static SOUGHT: AtomicUsize = AtomicUsize::new(0);
/// The count as of the last call of the allocator that was seen.
static SEEN: AtomicUsize = AtomicUsize::new(0);

/// Until the count is found, it calls a Ruby method each time.
pub fn find(ruby: &Ruby) -> Result<(), Error> {
    while cfg!(ruby_gte_3_3) && bytes().is_none() && SEARCHES.load(Relaxed) < MAX_SEARCHES {
        let told = match ask(ruby) {
            Ok(Some(told)) if SOUGHT.swap(told, Relaxed) != told => told,
            Err(interrupt) if !is_absent(ruby, &interrupt) => return Err(interrupt),
            _ => break,
        };
        SEARCHES.fetch_add(1, Relaxed);
        only_word(told).into_iter().for_each(|address| COUNT.store(address, Relaxed));
    }
    Ok(())
}

/// What YJIT has asked for and not freed. Any thread may call it, at any time.
#[inline(always)]
pub fn bytes() -> Option<usize> {
    let count = COUNT.load(Relaxed);
    // SAFETY: it is an aligned word of Ruby's variables, which stay mapped, and YJIT changes it atomically.
    (!count.is_null()).then(|| unsafe { AtomicUsize::from_ptr(count) }.load(Relaxed))
}

/// By how much the count has risen since the last call, wrapping. YJIT changes it just before each call of the
/// allocator, so a hook that finds its own block's size here was called by YJIT.
#[inline(always)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub fn take_change() -> usize {
    let (now, before) = (bytes().unwrap_or(0), SEEN.load(Relaxed));
    if now != before {
        SEEN.store(now, Relaxed);
    }
    now.wrapping_sub(before)
}

/// YJIT's own code, before Ruby 3.3, where only a sample's stack can show that a block is YJIT's. It is linked between
/// these two functions, unless the linker has put others there.
#[cfg(target_os = "linux")]
pub fn compiler() -> Option<std::ops::Range<usize>> {
    let code = super::symbol(c"rb_postponed_job_flush")?..super::symbol(c"coroutine_transfer")?;
    let earlier = [c"ruby_xmalloc", c"rb_gc_count", c"onig_search", c"rb_str_new", c"rb_funcallv"];
    let is_in_order = earlier.into_iter().all(|name| super::symbol(name).is_some_and(|it| it < code.start));
    (!cfg!(ruby_gte_3_3) && is_in_order).then_some(code)
}

fn ask(ruby: &Ruby) -> Result<Option<usize>, Error> {
    let vm: RClass = ruby.class_object().const_get("RubyVM")?;
    if !vm.funcall::<_, _, bool>("const_defined?", (ruby.sym_new("YJIT"), false))? {
        SEARCHES.store(MAX_SEARCHES, Relaxed);
        return Ok(None);
    }
    let stats: Value = vm.const_get::<_, RModule>("YJIT")?.funcall("runtime_stats", ())?;
    RHash::from_value(stats).map_or(Ok(None), |stats| stats.lookup(ruby.sym_new("yjit_alloc_size")))
}

/// A program may have removed or replaced what is asked.
fn is_absent(ruby: &Ruby, error: &Error) -> bool {
    error.is_kind_of(ruby.exception_name_error()) || error.is_kind_of(ruby.exception_type_error())
}

/// It looks only among the variables that start as 0.
#[cfg(target_os = "linux")]
fn only_word(value: usize) -> Option<*mut usize> {
    const WORD: usize = size_of::<usize>();
    let image = crate::vm::process::image::Image::of_ruby()?;
    let zeroed = image.data().zip(image.segments(libc::PT_LOAD, libc::PF_W)).map(|(data, all)| data.end..all.end);
    let words = zeroed.flat_map(|it| (it.start.next_multiple_of(WORD)..it.end / WORD * WORD).step_by(WORD));
    let wanted = value.saturating_sub(MOST_FREED)..=value;
    // SAFETY: each is an aligned word of a writable segment of Ruby's, which stays mapped.
    let mut equal = words.filter(|&word| wanted.contains(&unsafe { AtomicUsize::from_ptr(word as _) }.load(Relaxed)));
    equal.next().filter(|_| equal.next().is_none()).map(|word| word as _)
}

#[cfg(not(target_os = "linux"))]
fn only_word(_: usize) -> Option<*mut usize> {
    SEARCHES.store(MAX_SEARCHES, Relaxed);
    None
}
