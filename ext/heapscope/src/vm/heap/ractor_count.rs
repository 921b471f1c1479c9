//! The number of Ractors, from the VM's private struct.

use super::object::{Object, SLOT_WORDS};
use super::probe::{Probe, WORD};
use magnus::rb_sys::AsRawValue;
use magnus::{Module, Ruby, Value};
use std::sync::atomic::{AtomicU32, Ordering::Acquire};

/// The VM's struct begins with its own object, a ring of the Ractors, and their number.
const RING: usize = 1;
const COUNT: usize = 3;
/// How far into a thread's struct the check looks for the VM's.
const SEARCH_WORDS: usize = 8;
const MAX_RING: usize = 1 << 16;

/// The VM's own count of its Ractors.
#[derive(Clone, Copy)]
pub struct RactorCount(&'static AtomicU32);

impl RactorCount {
    /// The VM's struct is the one that a `RubyVM` wraps, and its count must be the length of its ring. The GC is off.
    pub fn check(ruby: &Ruby, probe: &Probe) -> Option<Self> {
        let class = ruby.class_object().const_get::<_, Value>("RubyVM").ok()?.as_raw() as usize;
        // SAFETY: the GC is off.
        let thread = unsafe { Object::new(ruby.thread_current().as_raw()) }?;
        let vm = probe.words(thread.data()?, SEARCH_WORDS).into_iter().find(|&vm| {
            let wrapper = probe.word(vm, 0).map_or(Vec::new(), |wrapper| probe.words(wrapper, SLOT_WORDS));
            wrapper.get(1) == Some(&class) && wrapper.contains(&vm)
        })?;
        let head = vm + RING * WORD;
        let ring = std::iter::successors(probe.word(head, 0), |&node| probe.word(node, 0));
        let length = ring.take(MAX_RING).position(|node| node == head)?;
        probe.word(vm, COUNT)?;
        // SAFETY: the word is there and aligned, and the VM's struct lasts for as long as Ruby code can run.
        let count = Self(unsafe { AtomicU32::from_ptr((vm + COUNT * WORD) as *mut u32) });
        (length > 0 && count.get() == length).then_some(count)
    }

    pub fn get(self) -> usize {
        self.0.load(Acquire) as usize
    }
}
