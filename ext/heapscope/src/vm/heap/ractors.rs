//! Whether other Ractors run, or are about to.
//!
//! Ruby may switch threads as any method returns, so the answer of `Ractor.count` can be out of date on arrival. What
//! is read here takes no call, and holds until the caller next runs Ruby code.

use super::layout::Layout;
use super::object::Object;
use super::originals;
use crate::vm::base::errors::error;
use crate::vm::base::text::name_bytes;
use magnus::{Error, Ruby};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::RUBY_T_CLASS;

/// It calls Ruby only if the VM's own count was not found.
pub fn ractor_count(ruby: &Ruby) -> Result<Option<usize>, Error> {
    Layout::get().ractors.map_or_else(|| originals::ractor_count(ruby), |count| Ok(Some(count.get())))
}

/// `None` if the VM's own count was not found. Any thread may ask, at any time.
pub fn is_only_ractor() -> Option<bool> {
    Layout::get().ractors.map(|count| count.get() == 1)
}

/// Other Ractors run in parallel and change the heap under a walk, and an extension has no way to stop them.
pub fn require_single_ractor(ruby: &Ruby) -> Result<(), Error> {
    let reason = match ractor_count(ruby)? {
        Some(1) => return Ok(()),
        Some(count) => format!("{count} Ractors are running, and the others would change it meanwhile"),
        None => "Ractor.count was replaced before heapscope loaded, so other Ractors may be running".into(),
    };
    Err(error(ruby, "CapabilityError", format!("cannot read the heap: {reason}")))
}

/// The running Ractor's threads, without a call.
///
/// # Safety
/// The calling thread holds the GVL, no other Ractor runs, and no GC does while the result is used.
pub unsafe fn threads() -> heapscope_core::Result<Vec<Object>> {
    let (mut near, mut threads) = (Vec::new(), Vec::new());
    // SAFETY: the running thread is alive. It refers to its Ractor, and that to all of its threads.
    let current = unsafe { Object::new_unchecked(rb_sys::rb_thread_current()) };
    current.references(&mut near)?;
    for ractor in near.iter().filter(|object| object.data_type_name() == Some(c"ractor")) {
        ractor.references(&mut threads)?;
    }
    threads.retain(|object| object.data_type() == current.data_type());
    Ok(threads)
}

/// Whether a thread is inside `Ractor.new`, which runs Ruby code after it allocates a Ractor and before that counts.
///
/// # Safety
/// The calling thread holds the GVL, its stack is not low, and no other Ractor runs.
pub unsafe fn is_ractor_starting() -> heapscope_core::Result<bool> {
    let Some(fibers) = Layout::get().fibers else { return Ok(false) };
    // SAFETY: the GC cannot run, because nothing here allocates from Ruby.
    // A frame's receiver and code are live, and a label is a String that the code already holds.
    unsafe {
        let mut frames =
            threads()?.into_iter().filter_map(|thread| fibers.running_in(thread)).flat_map(|it| it.frames());
        Ok(frames.any(|frame| {
            is_ractor_class(frame.receiver)
                && Object::new(frame.code).is_some_and(|code| code.imemo_name() == Some(c"iseq"))
                && name_bytes(rb_sys::rb_profile_frame_label(frame.code)) == Some(b"new")
        }))
    }
}

/// # Safety
/// The calling thread holds the GVL, and `value` is live or 0.
#[inline]
pub unsafe fn is_ractor_class(value: VALUE) -> bool {
    // SAFETY: it allocates nothing, and raises only if `rb_cRactor` is no class.
    unsafe {
        rb_sys::RB_TYPE(value) == RUBY_T_CLASS
            && rb_sys::rb_class_inherited_p(value, rb_sys::rb_cRactor) == rb_sys::Qtrue as VALUE
    }
}
