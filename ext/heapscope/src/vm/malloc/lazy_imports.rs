//! Has the loader bind a library's imports of the allocator, as it would at their first call.
//!
//! Only the loader knows which `malloc` a library gets. One that was opened with `RTLD_DEEPBIND` may get its own.

use super::loaded::each_loaded;
use super::swap::{Probe, Swap};
use std::ffi::{CStr, c_void};

/// Calls once through each slot, which was unbound in the library at `path`. `None` if the loader's list of libraries
/// is no longer of that `generation`.
pub fn bind(path: &CStr, generation: (u64, u64), slots: &[(usize, &Swap)]) -> Option<()> {
    // Binding may take the loader's main lock, which must not be asked for while the list is being read. So a handle
    // keeps the library loaded instead.
    let path = if path.is_empty() { std::ptr::null() } else { path.as_ptr() };
    // SAFETY: the path is null or a C string, and nothing is loaded.
    let handle = unsafe { libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    if handle.is_null() {
        // SAFETY: it only clears the error, which is not the app's.
        unsafe { libc::dlerror() };
        return Some(());
    }
    let mut is_same = false;
    each_loaded(|loaded| is_same = loaded.generation() == generation);
    // SAFETY: if the list is the same, the handle is that of the slots' library. It is closed once, after their use.
    unsafe {
        slots.iter().filter(|_| is_same).for_each(|&(slot, swap)| probe(slot as _, swap));
        libc::dlclose(handle);
    }
    is_same.then_some(())
}

/// # Safety
/// The slot is a loaded library's, for calls of the swap's function.
unsafe fn probe(slot: *const usize, swap: &Swap) {
    let mut block = 0;
    // SAFETY: the arguments are valid for that function. A block is freed only if it is from the process's allocator,
    // so another allocator keeps these few bytes.
    unsafe {
        match swap.probe {
            Some(Probe::Returning([first, second])) => block = call(slot, [first, second, 0]),
            Some(Probe::Storing([second, third])) => _ = call(slot, [(&raw mut block) as usize, second, third]),
            Some(Probe::FreeingNull) => _ = call(slot, [0; 3]),
            None => {}
        }
        if slot.read_volatile() == swap.original {
            libc::free(block as *mut c_void);
        }
    }
}

/// Calls as the library's own code does.
///
/// # Safety
/// As above, and the function takes up to three words, which these are valid for.
#[cfg(target_arch = "x86_64")]
unsafe fn call(slot: *const usize, [first, second, third]: [usize; 3]) -> usize {
    type Function = unsafe extern "C" fn(usize, usize, usize) -> usize;
    // SAFETY: the caller's promise. A function ignores the registers of arguments that it does not take.
    unsafe { slot.cast::<Function>().read_volatile()(first, second, third) }
}

/// # Safety
/// As above.
#[cfg(target_arch = "aarch64")]
unsafe fn call(slot: *const usize, [first, second, third]: [usize; 3]) -> usize {
    let result;
    // SAFETY: the caller's promise. The stub tells the loader which slot it is by x16.
    unsafe {
        std::arch::asm!(
            "ldr x17, [x16]", "blr x17",
            in("x16") slot, inout("x0") first => result, in("x1") second, in("x2") third, clobber_abi("C"),
        );
    }
    result
}
