//! `Native::Peak`: a peak that is being measured. Nothing stays hooked or patched once it is finished or collected.

use super::to_ruby;
use crate::vm::{self, PeakSampler};
use heapscope_core::peak::Needed;
use magnus::{Error, Module, Object, RModule, Ruby, Value};
use std::cell::Cell;

#[magnus::wrap(class = "HeapScope::Native::Peak", free_immediately, wb_protected)]
struct Peak(Cell<Option<PeakSampler>>);

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Peak>(ruby, native, "Peak")?;
    class.define_singleton_method("new", function!(|| Peak(Cell::new(None)), 0))?;
    class.define_method("start", method!(Peak::start, 2))?;
    class.define_singleton_method("slack", function!(Needed::slack, 1))?;
    class.define_method("leave_out_garbage", method!(Peak::leave_out_garbage, 0))?;
    class.define_method("around", method!(Peak::around, 0))?;
    class.define_method("so_far", method!(Peak::so_far, 0))?;
    class.define_method("finish", method!(Peak::finish, 0))?;
    class.define_method("stop", method!(|this: &Peak| drop(this.0.take()), 0))
}

impl Peak {
    fn start(ruby: &Ruby, this: &Self, library_prefixes: Vec<String>, is_whole_run: bool) -> Result<(), Error> {
        this.0.set(Some(
            PeakSampler::start(ruby, library_prefixes, is_whole_run)?.map_err(|reason| refusal(ruby, reason))?,
        ));
        Ok(())
    }

    fn leave_out_garbage(&self) {
        self.0.set(self.0.take().inspect(PeakSampler::leave_out_garbage));
    }

    /// Yields. The watch can then also name a variable that the block set last of all.
    fn around(ruby: &Ruby, this: &Self) {
        vm::yield_ensuring(ruby, &|| this.0.set(this.0.take().inspect(|sampler| sampler.returned(ruby))));
    }

    fn so_far(ruby: &Ruby, this: &Self) -> Result<Value, Error> {
        let sampler = this.0.take();
        let peak = sampler.as_ref().map(|it| it.so_far(ruby));
        this.0.set(sampler);
        to_ruby(ruby, &peak.transpose().map_err(|reason| refusal(ruby, reason))?)
    }

    fn finish(ruby: &Ruby, this: &Self) -> Result<Value, Error> {
        to_ruby(ruby, &this.0.take().map(|it| it.finish(ruby)).transpose().map_err(|reason| refusal(ruby, reason))?)
    }
}

fn refusal(ruby: &Ruby, reason: &str) -> Error {
    vm::error(ruby, "CapabilityError", format!("a peak cannot be measured: {reason}"))
}
