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
    crate::vm::process::memory::jit_records::find(ruby)?;
    let pause = match require_single_ractor(ruby) {
        Ok(()) => Some(Pause::begin(ruby)),
        Err(refusal) if refusal.is_kind_of(ruby.exception_standard_error()) => None,
        Err(interrupt) => return Err(interrupt),
    };
    let Some(reading) = Gauge::read(ruby).map(Gauge::with_allocator) else { return Ok(None) };
    let trial = Trial::start(ruby);
    let measures = match pause {
        Some(pause) => pause.run(ruby, || weigh(&pause, reading))?,
        None => reading.without_objects(),
    };
    let returned = trial.map(|trial| trial.finish(ruby)).transpose()?.flatten();
    Ok(Some(Measures { returned, ..measures }.split()))
}

/// What an object adds to the sum, given its size. A thread or fiber counts its stack in that, which is a part by itself.
#[inline]
fn weight(object: Object, bytes: u64) -> u64 {
    /// No stack is smaller.
    const STACK_BYTES: u64 = 4096;
    let has_stack = || matches!(object.data_type_name().map(|name| name.to_bytes()), Some(b"VM/thread" | b"fiber"));
    if bytes > STACK_BYTES && object.ty() == RUBY_T_DATA && has_stack() { 0 } else { bytes }
}

/// Each object must be counted once and weighed once. A walk does those apart, where it reads the object anyway.
#[derive(Default)]
pub struct Scales {
    objects: ObjectBytes,
    total: u64,
}

impl Scales {
    #[inline]
    pub fn count(&mut self, object: Object, slot_bytes: usize) {
        self.objects.count += 1;
        self.objects.slots += slot_bytes as u64;
        self.objects.c_objects += u64::from(object.ty() == RUBY_T_DATA);
    }

    /// Gives the VM's figure for the object's size, which is slow to ask for.
    #[inline]
    pub fn weigh(&mut self, object: Object) -> u64 {
        let bytes = object.bytes();
        self.total += weight(object, bytes);
        bytes
    }

    pub fn measures(&self, pause: &Pause, reading: Reading) -> Result<Measures> {
        let objects = ObjectBytes { buffers: self.total.saturating_sub(self.objects.slots), ..self.objects };
        Ok(reading.with_objects(objects, Page::all(pause)?.iter().map(|page| page.start..page.end)))
    }
}

/// The same without a walk.
pub fn weigh(pause: &Pause, reading: Reading) -> Result<Measures> {
    let mut scales = Scales::default();
    for page in Page::all(pause)? {
        for object in page.slots().flatten() {
            scales.count(object, page.stride);
            scales.weigh(object);
        }
    }
    scales.measures(pause, reading)
}
