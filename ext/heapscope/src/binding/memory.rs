//! `Native::Memory`: the parts of RSS, descriptors and children, and the room that is left.

use super::{Writer, from_ruby};
use crate::vm;
use heapscope_core::detect;
use heapscope_core::native::Limits;
use magnus::{Error, Module, Object, RModule, Ruby, Value};

pub fn define(native: RModule) -> Result<(), Error> {
    vm::find_jit_records(&Ruby::get_with(native))?;
    let memory = native.define_module("Memory")?;
    memory.define_singleton_method("read", function!(|ruby: &Ruby| Writer::new(ruby).write(&vm::memory(ruby)?), 0))?;
    memory.define_singleton_method("overview", function!(overview, 1))?;
    memory.define_singleton_method(
        "allocator",
        function!(|ruby: &Ruby| Writer::new(ruby).write(&vm::allocator_kind()), 0),
    )?;
    memory.define_singleton_method("children", function!(|| vm::resources().map(|it| it.children + it.zombies), 0))?;
    memory.define_singleton_method("free_bytes", function!(free_bytes, 0))?;
    memory.define_singleton_method("advice", function!(advice, 1))
}

fn overview(ruby: &Ruby, page_bytes: Option<u64>) -> Result<Value, Error> {
    vm::find_jit_records(ruby)?;
    Writer::new(ruby).write(&vm::overview(ruby, page_bytes))
}

/// What is left of the tightest limit, the machine's included.
fn free_bytes() -> Option<u64> {
    Limits::of_this_process().tightest().map(|room| room.free())
}

fn advice(ruby: &Ruby, memory: Value) -> Result<Vec<String>, Error> {
    Ok(detect::allocator_advice(&from_ruby(ruby, memory)?))
}
