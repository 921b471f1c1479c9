//! The detour, and the trial which shows that an allocation takes it.

use super::ACTIVE_KEY;
use super::import::Import;
use magnus::rb_sys::protect;
use rb_sys::{ID, Qnil, VALUE, rb_event_flag_t};
use std::mem::{self, MaybeUninit};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Ruby needs under 1 KB to call a hook. This is less than a page, so that one touch cannot step over a stack's guard.
const MARGIN_BYTES: usize = 3 << 10;

static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
/// The slot that has the detour, unless that has been taken out.
static SLOT: OnceLock<Import> = OnceLock::new();
static IS_OUT: AtomicBool = AtomicBool::new(false);
/// The native thread that makes the trial, and the key of its first call.
static TRIAL_THREAD: AtomicUsize = AtomicUsize::new(0);
static TRIAL_KEY: AtomicUsize = AtomicUsize::new(0);

/// The allocation begins by taking the VM's lock, whose address is the key.
#[cfg(ruby_lt_4_0)]
mod first_call {
    pub const NAME: &std::ffi::CStr = c"pthread_mutex_lock";
    type Function = unsafe extern "C" fn(*mut libc::pthread_mutex_t) -> std::ffi::c_int;

    pub unsafe extern "C" fn stand_in<const IS_TRIAL: bool>(mutex: *mut libc::pthread_mutex_t) -> std::ffi::c_int {
        // SAFETY: that is the function's type, and the argument is its caller's.
        unsafe { super::original::<Function, IS_TRIAL>(mutex as usize)(mutex) }
    }
}

/// With one Ractor the allocation takes no lock, and begins by turning the GC off.
#[cfg(ruby_gte_4_0)]
mod first_call {
    pub const NAME: &std::ffi::CStr = c"rb_gc_disable_no_rest";
    type Function = unsafe extern "C" fn() -> rb_sys::VALUE;
    const ANY_CALL: usize = 1;

    pub unsafe extern "C" fn stand_in<const IS_TRIAL: bool>() -> rb_sys::VALUE {
        // SAFETY: that is the function's type.
        unsafe { super::original::<Function, IS_TRIAL>(ANY_CALL)() }
    }
}

/// Gives the key, or leaves Ruby as it was. The detour works for good, as another tool may keep its address.
///
/// # Safety
/// The calling thread holds the GVL, an allocation hook is safe now, and this is the first call.
pub unsafe fn install() -> Option<usize> {
    let trial = first_call::stand_in::<true> as *const () as usize;
    // SAFETY: the caller's promise. Both stand-ins have the original's type, and Ruby never unloads an extension.
    unsafe {
        let original = libc::dlsym(libc::RTLD_DEFAULT, first_call::NAME.as_ptr()) as usize;
        // This makes the loader resolve all that such an allocation calls, which takes more stack than the margin.
        allocate_with_hook();
        let import = Some(original).filter(|&it| it != 0).and_then(Import::of)?;
        ORIGINAL.store(original, Relaxed);
        import.replace(original, trial)?;
        let key = allocate_with_hook();
        let key = import.replace(trial, if key.is_some() { detour() } else { original }).and(key)?;
        SLOT.get_or_init(|| import);
        Some(key)
    }
}

fn detour() -> usize {
    first_call::stand_in::<false> as *const () as usize
}

/// It leaves a slot that another tool has taken since.
///
/// # Safety
/// The calling thread holds the GVL.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub unsafe fn take_out() {
    // SAFETY: the caller's promise, and the function is the one that the slot had.
    if SLOT.get().and_then(|slot| unsafe { slot.replace(detour(), ORIGINAL.load(Relaxed)) }).is_some() {
        IS_OUT.store(true, Relaxed);
    }
}

/// False if the detour was taken out, and another tool has the slot now.
///
/// # Safety
/// The calling thread holds the GVL.
pub unsafe fn put_back() -> bool {
    // SAFETY: the caller's promise, and `install` has put that function there before.
    let replace = |slot: &Import| unsafe { slot.replace(ORIGINAL.load(Relaxed), detour()) };
    let is_in = !IS_OUT.load(Relaxed) || SLOT.get().and_then(replace).is_some();
    IS_OUT.store(!is_in, Relaxed);
    is_in
}

/// Gives the key of the first call that the allocation made through the trial's stand-in.
///
/// # Safety
/// The calling thread holds the GVL, and an allocation hook is safe now.
unsafe fn allocate_with_hook() -> Option<usize> {
    unsafe extern "C" fn ignore(_: rb_event_flag_t, _: VALUE, _: VALUE, _: ID, _: VALUE) {}

    // SAFETY: the caller's promise. `protect` catches a NoMemoryError, so the hook is removed.
    unsafe {
        rb_sys::rb_add_event_hook(Some(ignore), rb_sys::RUBY_INTERNAL_EVENT_NEWOBJ, Qnil as VALUE);
        TRIAL_THREAD.store(libc::pthread_self() as usize, Relaxed);
        let is_made = protect(|| rb_sys::rb_obj_hide(rb_sys::rb_ary_new())).is_ok();
        TRIAL_THREAD.store(0, Relaxed);
        rb_sys::rb_remove_event_hook(Some(ignore));
        Some(TRIAL_KEY.load(Relaxed)).filter(|&key| is_made && key != 0)
    }
}

/// Does a stand-in's own work, and gives the function that it stands for. Any thread may be in it.
///
/// # Safety
/// `Function` is the type of a pointer to that function.
#[inline(always)]
unsafe fn original<Function: Copy, const IS_TRIAL: bool>(key: usize) -> Function {
    // SAFETY: any thread may ask for its own name.
    if IS_TRIAL && unsafe { libc::pthread_self() } as usize == TRIAL_THREAD.load(Relaxed) {
        let _ = TRIAL_KEY.compare_exchange(0, key, Relaxed, Relaxed);
    } else if key == ACTIVE_KEY.load(Relaxed) {
        touch_stack();
    }
    // SAFETY: the caller's promise. The address was stored before a stand-in could be called.
    unsafe { mem::transmute_copy(&ORIGINAL.load(Relaxed)) }
}

/// Ruby takes a fault for an overflow only near the stack pointer, so the margin is a real frame. Ruby may jump out of
/// it and of its callers, which have nothing to drop.
#[inline(never)]
fn touch_stack() {
    let mut margin = MaybeUninit::<[u8; MARGIN_BYTES]>::uninit();
    // SAFETY: it is the array's first byte, which is its deepest.
    unsafe { std::hint::black_box(margin.as_mut_ptr()).cast::<u8>().write_volatile(0) };
}
