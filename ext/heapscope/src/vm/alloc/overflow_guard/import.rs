//! The slot through which Ruby's own code calls one function.

use crate::vm::process::image::Image;
use crate::vm::process::import_slot;
use std::sync::atomic::AtomicUsize;

const WORD: usize = size_of::<usize>();

pub struct Import {
    slot: &'static AtomicUsize,
    /// The loader has made its page read-only.
    is_sealed: bool,
}

impl Import {
    /// The only word of Ruby's data that holds `function`. There is none until Ruby has first called it, nor if Ruby
    /// calls it directly, nor if another tool has taken the slot.
    pub fn of(function: usize) -> Option<Self> {
        let ruby = Image::of_ruby()?;
        let words = ruby.data().flat_map(|it| (it.start.next_multiple_of(WORD)..it.end / WORD * WORD).step_by(WORD));
        // SAFETY: each is an aligned word of a segment that stays loaded.
        let mut slots = words.filter(|&word| unsafe { (word as *const usize).read_volatile() } == function);
        let (address, None) = (slots.next()?, slots.next()) else { return None };
        let is_sealed = ruby.is_sealed(address);
        // SAFETY: as above, and nothing else writes a slot that has been resolved.
        Some(Self { slot: unsafe { AtomicUsize::from_ptr(address as *mut usize) }, is_sealed })
    }

    /// `None` if the system refuses, or if the slot no longer holds `old`.
    ///
    /// # Safety
    /// `new` is a function of the same type as `old`, and is never unloaded. The calling thread holds the GVL, so that
    /// the sampler of `malloc` does not seal the page meanwhile.
    pub unsafe fn replace(&self, old: usize, new: usize) -> Option<()> {
        // SAFETY: the caller's promise. The page holds only data, and the loader has sealed it or left it writable.
        unsafe { import_slot::replace(self.slot, self.is_sealed, old, new) }.then_some(())
    }
}
