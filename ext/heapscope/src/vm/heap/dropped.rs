//! Tells whether the variables that have gone from a stack held enough to be worth a walk of the heap.

use super::object::Object;
use super::stack_note::{Epoch, StackNote};
use heapscope_core::{Result, try_collect};
use magnus::Ruby;
use rb_sys::VALUE;
use rb_sys::ruby_value_type::{RUBY_T_DATA, RUBY_T_ICLASS, RUBY_T_OBJECT};
use rustc_hash::FxHashSet;

/// The objects that were in a stack's variables at one note, and are in none at the next.
pub struct Dropped {
    pub objects: Vec<usize>,
    /// Of the earlier note.
    pub epoch: Epoch,
}

impl Dropped {
    /// Whether a GC may have freed some of them.
    pub fn is_past(&self, ruby: &Ruby) -> bool {
        !self.objects.is_empty() && !self.epoch.lasts(ruby)
    }

    /// False only if they surely reach fewer bytes, apart from modules, and from what `now` still has in a variable or in
    /// the instance variables of one. It reads no more than that many.
    /// Call it at a safe point, with no other Ractor, and with no Ruby code run since `now` was taken.
    pub fn may_hold(&self, ruby: &Ruby, bytes: u64, now: &StackNote) -> bool {
        self.is_past(ruby) || (!self.objects.is_empty() && self.reach(bytes, now).unwrap_or(true))
    }

    fn reach(&self, mut bytes: u64, now: &StackNote) -> Result<bool> {
        let mut seen: FxHashSet<usize> = now.objects().collect();
        // SAFETY: they are in the stack's variables, which the GC marks as objects too.
        let variables = now.objects().filter_map(|it| unsafe { Object::new(it as VALUE) });
        for kept in variables.filter(|it| it.ty() == RUBY_T_OBJECT) {
            kept.each_reference(|field| Ok(_ = seen.insert(field.value() as usize)))?;
        }
        // SAFETY: they were alive when they were noted, and no GC has marked since, so none has been freed or moved.
        let mut waiting = try_collect(self.objects.iter().filter_map(|&it| unsafe { Object::new(it as VALUE) }))?;
        while let Some(object) = waiting.pop() {
            seen.try_reserve(1)?;
            if object.is_module() || object.ty() == RUBY_T_ICLASS || !seen.insert(object.value() as usize) {
                continue;
            }
            // An object of a C library's may own any amount that Ruby does not count.
            let Some(left) = bytes.checked_sub(object.bytes()).filter(|_| object.ty() != RUBY_T_DATA) else {
                return Ok(true);
            };
            bytes = left;
            object.references(&mut waiting)?;
        }
        Ok(false)
    }
}
