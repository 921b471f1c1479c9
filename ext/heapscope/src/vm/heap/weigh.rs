//! Sums what every object on the heap's pages takes, garbage included, for the parts of RSS.

use super::object::Object;
use super::pages::Page;
use super::pause::Pause;
use super::ractors::require_single_ractor;
use crate::vm::process::memory::{Gauge, Reading, Trial};
use heapscope_core::Result;
use heapscope_core::native::{Measures, Memory, ObjectBytes};
use magnus::{Error, Ruby};
use rb_sys::ruby_value_type::RUBY_T_DATA;

/// Where the memory is now. `None` where the system does not tell RSS.
pub fn memory(ruby: &Ruby) -> std::result::Result<Option<Memory>, Error> {
    crate::vm::base::modular_gc::require_default_gc(ruby)?;
    let _headroom = crate::vm::base::headroom::secure(ruby)?;
    let pause = match require_single_ractor(ruby) {
        Ok(()) => Some(Pause::begin(ruby)),
        Err(refusal) if refusal.is_kind_of(ruby.exception_standard_error()) => None,
        Err(interrupt) => return Err(interrupt),
    };
    let Some(reading) = Gauge::read(ruby).map(Gauge::with_allocator) else { return Ok(None) };
    let trial = Trial::start(ruby);
    let measures = match pause {
        Some(pause) => pause.run(ruby, || weigh(&pause, reading, 0, |_| false))?,
        None => reading.without_objects(),
    };
    let returned = trial.map(|trial| trial.finish(ruby)).transpose()?.flatten();
    Ok(Some(Measures { returned, ..measures }.split()))
}

/// What an object adds to the `counted` of [`weigh`], given its size. A thread or fiber counts its stack in that, which
/// is a part by itself.
#[inline]
pub fn weight(object: Object, bytes: u64) -> u64 {
    /// No stack is smaller.
    const STACK_BYTES: u64 = 4096;
    let has_stack = || matches!(object.data_type_name().map(|name| name.to_bytes()), Some(b"VM/thread" | b"fiber"));
    if bytes > STACK_BYTES && object.ty() == RUBY_T_DATA && has_stack() { 0 } else { bytes }
}

/// Asking the VM for an object's size is slow. So a caller that has asked for some gives the sum of their weights.
pub fn weigh(pause: &Pause, reading: Reading, counted: u64, is_counted: impl Fn(Object) -> bool) -> Result<Measures> {
    let (pages, mut objects, mut total) = (Page::all(pause)?, ObjectBytes::default(), counted);
    for page in &pages {
        for object in page.slots().flatten() {
            (objects.count, objects.slots) = (objects.count + 1, objects.slots + page.stride as u64);
            objects.c_objects += u64::from(object.ty() == RUBY_T_DATA);
            total += if is_counted(object) { 0 } else { weight(object, object.bytes()) };
        }
    }
    objects.buffers = total.saturating_sub(objects.slots);
    Ok(reading.with_objects(objects, pages.iter().map(|page| page.start..page.end)))
}
