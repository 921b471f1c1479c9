//! The walk mostly waits for memory. This asks early for what the next objects will need.

use super::object::{Object, SLOT_WORDS};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::{RUBY_T_IMEMO, RUBY_T_STRING};

/// How many objects ahead the slot is fetched, and then what the slot points to.
const SLOT_LEAD: usize = 16;
const BODY_LEAD: usize = 6;

/// How many bytes ahead a scan of a page fetches. The processor does so by itself, but starts afresh every 4 KB.
const SCAN_LEAD: usize = 2048;

/// The VM finds an object's size through the header of its page.
const PAGE_ALIGN: usize = if cfg!(ruby_lt_3_2) { 1 << 14 } else { 1 << 16 };

/// The GC's marking reads all over the body of an instruction sequence. Other numbers would only make the walk slower.
const IMEMO_ISEQ: std::ffi::c_int = 7;
const CODE_BODY_BYTES: usize = 320;
const LINE_BYTES: usize = 64;

/// `queue` has the addresses of objects, the next one first.
#[inline]
pub fn ahead(queue: &[usize]) {
    let Some(&slot) = queue.get(SLOT_LEAD) else { return };
    fetch(slot);
    fetch(slot + (SLOT_WORDS - 1) * size_of::<VALUE>());
    fetch(slot & !(PAGE_ALIGN - 1));

    let near = queue[BODY_LEAD];
    // SAFETY: only objects are queued.
    let object = unsafe { Object::new_unchecked(near as VALUE) };
    let words = object.words();
    let fields = match object.ty() {
        RUBY_T_STRING => return,
        // Compiled code and method entries have their body first.
        RUBY_T_IMEMO if object.imemo_type() == Some(IMEMO_ISEQ) => {
            return (0..CODE_BODY_BYTES).step_by(LINE_BYTES).for_each(|at| fetch((words[2] as usize).wrapping_add(at)));
        }
        RUBY_T_IMEMO => &words[2..3],
        _ => &words[2..],
    };
    for &word in fields {
        let is_pointer = (word % 8 == 0) & (word as usize > PAGE_ALIGN);
        fetch(if is_pointer { word as usize } else { near });
    }
}

/// For a scan that is at this slot.
#[inline]
pub fn along_page(slot: usize) {
    fetch(slot + SCAN_LEAD);
}

/// Asks for one word of each object's slot, so that a loop that then tests them does not wait for each in turn.
#[inline]
pub fn word_of_each(objects: &[Object], word: usize) {
    objects.iter().for_each(|object| fetch(object.value() as usize + word * size_of::<VALUE>()));
}

#[inline]
fn fetch(#[allow(unused_variables)] address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect but on the cache, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address as *const i8);
    }
}
