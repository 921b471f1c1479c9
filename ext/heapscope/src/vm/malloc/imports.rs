//! Swaps addresses in the import tables of the loaded libraries.
//!
//! A slot is changed only if it is for a function by name, and holds that very function. A hook does all that its
//! function does, so the library keeps the allocator that it has. What it or anybody else has put in a slot stays.
//!
//! A variable that starts as such a function is a slot too. It must change along with the library's import, or the two
//! would compare unequal, and a block could be seen as it is allocated but not as it is freed.

use super::lazy_imports;
use super::loaded::{Loaded, Slot, Slots, each_loaded};
use super::swap::Swap;
use crate::vm::process::import_slot;
use std::ffi::c_void;
use std::io;
use std::sync::atomic::AtomicUsize;

/// The sampling itself calls into these, so their own calls of `malloc` must not reach it.
const LEFT_ALONE: [&str; 3] = ["ld-linux", "libgcc_s", "libunwind"];

/// Gives the number of slots that lead to a hook, or `None` if a library was being loaded or unloaded.
pub fn patch(swaps: &[Swap]) -> Option<usize> {
    let mut unbound = Vec::new();
    each_whole(swaps, |loaded| {
        let slots = loaded.slots();
        let lazy = slots.iter().filter(|&slot| slots.is_unbound(slot));
        let probes = lazy.filter_map(|slot| Some((slot.address, swap_for(&slots, slot, swaps)?)));
        let probes: Vec<_> = probes.filter(|(_, swap)| swap.probe.is_some()).collect();
        unbound.extend((!probes.is_empty()).then(|| (loaded.path().to_owned(), loaded.generation(), probes)));
    })?;
    unbound.iter().try_for_each(|(path, generation, slots)| lazy_imports::bind(path, *generation, slots))?;
    let mut hooked = 0;
    each_whole(swaps, |loaded| {
        let slots = loaded.slots();
        hooked += slots.iter().filter(|&slot| hook(&slots, slot, swaps).is_some()).count();
    })?;
    Some(hooked)
}

/// A library that is being loaded holds no hook, so this need not wait for it.
pub fn restore(swaps: &[Swap]) {
    each_loaded(|loaded| {
        let Some(slots) = (!is_left_alone(&loaded, swaps)).then(|| loaded.slots()) else { return };
        slots.iter().for_each(|slot| {
            let value = slots.value(slot);
            if let Some(swap) = swaps.iter().find(|swap| swap.hook == value) {
                replace(&slots, slot, swap.hook, swap.original);
            }
        });
    });
}

/// Visits the libraries that may be patched. `None` if one was being loaded or unloaded.
fn each_whole(swaps: &[Swap], mut visit: impl FnMut(&Loaded)) -> Option<()> {
    // A library is listed before the loader has finished with it. `dladdr` waits for any load that is under way, so if
    // the list is the same before and after that, all on it are whole.
    let mut before = None;
    each_loaded(|loaded| before = Some(loaded.generation()));
    // SAFETY: `Dl_info` is plain data, and `dladdr` takes any address.
    unsafe { libc::dladdr(patch as *const c_void, &mut std::mem::zeroed()) };
    each_loaded(|loaded| {
        before = before.filter(|&it| it == loaded.generation());
        if before.is_some() && !is_left_alone(&loaded, swaps) {
            visit(&loaded);
        }
    });
    before.map(drop)
}

/// An allocator's calls of itself are a part of the call that a hook has seen already. The C library's allocator makes
/// none through a slot, and the rest of that library allocates for its callers.
fn is_left_alone(loaded: &Loaded, swaps: &[Swap]) -> bool {
    let name = loaded.name();
    let is_allocator = || swaps.iter().any(|swap| swap.probe.is_some() && loaded.has_code_at(swap.original));
    let is_ruby = || loaded.has_code_at(rb_sys::rb_profile_frames as *const () as usize);
    LEFT_ALONE.iter().any(|start| name.starts_with(start))
        || loaded.has_code_at(patch as *const () as usize)
        || (name != "libc" && is_allocator() && !is_ruby())
}

fn swap_for<'s>(slots: &Slots, slot: Slot, swaps: &'s [Swap]) -> Option<&'s Swap> {
    let name = slots.symbol(slot)?;
    swaps.iter().find(|swap| swap.name == name)
}

/// `None` unless the slot leads to a hook afterwards.
fn hook(slots: &Slots, slot: Slot, swaps: &[Swap]) -> Option<()> {
    let (value, is_unbound) = (slots.value(slot), slots.is_unbound(slot));
    let may_match = is_unbound || swaps.iter().any(|swap| [swap.original, swap.hook].contains(&value));
    let swap = may_match.then(|| swap_for(slots, slot, swaps))??;
    // A process has one Ruby, so the loader has no choice of its functions. But a program's own stub can be a
    // function's address, and must not lead to its hook.
    let is_bound_to_be = is_unbound && swap.probe.is_none() && !slots.has_code_at(swap.original);
    (value == swap.hook || ((value == swap.original || is_bound_to_be) && replace(slots, slot, value, swap.hook)))
        .then_some(())
}

/// It leaves the page's protection as it was, and lifts none but the loader's. False if the slot did not change.
fn replace(slots: &Slots, Slot { address, .. }: Slot, old: usize, new: usize) -> bool {
    let was_sealed = slots.image.is_sealed(address);
    let is_open = is_writable(address).unwrap_or(!was_sealed);
    // SAFETY: the slot is an aligned word of a loaded library. Its page holds only data, and is writable unless the
    // loader has sealed it. The new value is a function of the same type as the old.
    (is_open || was_sealed) && unsafe { import_slot::replace(AtomicUsize::from_ptr(address as _), !is_open, old, new) }
}

/// Has the kernel add 0 to the word, which it does atomically and without a signal. `None` if it cannot.
fn is_writable(address: usize) -> Option<bool> {
    let (action, add_nothing) = (libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG, libc::FUTEX_OP_ADD << 28);
    // SAFETY: the word keeps its value, and no thread waits on a slot.
    match unsafe { libc::syscall(libc::SYS_futex, address, action, 0_usize, 0_usize, address, add_nothing) } {
        -1 => (io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)).then_some(false),
        _ => Some(true),
    }
}
