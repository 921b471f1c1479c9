//! `Native::Memory`: the parts of RSS, descriptors and children, and the room that is left.

use super::{from_json, to_json};
use crate::vm;
use heapscope_core::detect;
use heapscope_core::native::Limits;
use magnus::{Error, IntoValue, Module, Object, RModule, Ruby, Value};
use serde_json::Value as Json;

pub fn define(native: RModule) -> Result<(), Error> {
    let memory = native.define_module("Memory")?;
    memory.define_singleton_method("read", function!(|ruby: &Ruby| to_ruby(ruby, &vm::memory(ruby)?), 0))?;
    memory.define_singleton_method("overview", function!(overview, 1))?;
    memory.define_singleton_method("children", function!(|| vm::resources().map(|it| it.children + it.zombies), 0))?;
    memory.define_singleton_method("free_bytes", function!(free_bytes, 0))?;
    memory.define_singleton_method("container", function!(container, 0))?;
    memory.define_singleton_method("advice", function!(advice, 1))
}

fn overview(ruby: &Ruby, page_bytes: Option<u64>) -> Result<Value, Error> {
    to_ruby(ruby, &vm::overview(ruby, page_bytes))
}

/// What is left of the tightest limit, the machine's included.
fn free_bytes() -> Option<u64> {
    Limits::of_this_process().tightest().map(|room| room.free())
}

/// Its limit, and what a capture of the idle process would leave to spare.
#[cfg(target_os = "linux")]
fn container(ruby: &Ruby) -> Result<Option<(u64, i64)>, Error> {
    let room = vm::without_gvl(ruby, |_| Ok(Limits::of_this_process().container()))?;
    Ok(room.map(|room| (room.limit, room.spare(vm::bytes_for_a_copy()))))
}

#[cfg(not(target_os = "linux"))]
fn container() -> Option<(u64, i64)> {
    None
}

fn advice(ruby: &Ruby, memory: String) -> Result<Vec<String>, Error> {
    Ok(detect::allocator_advice(&from_json(ruby, &memory)?))
}

/// Hashes with Symbol keys. Unlike JSON text, it needs no library, whose loading a snapshot would count.
pub(super) fn to_ruby(ruby: &Ruby, value: &impl serde::Serialize) -> Result<Value, Error> {
    convert(ruby, &from_json(ruby, &to_json(ruby, value)?)?)
}

fn convert(ruby: &Ruby, value: &Json) -> Result<Value, Error> {
    Ok(match value {
        Json::Null => ().into_value_with(ruby),
        Json::Bool(flag) => flag.into_value_with(ruby),
        Json::Number(number) => number.as_i64().into_value_with(ruby),
        Json::String(text) => text.as_str().into_value_with(ruby),
        Json::Array(items) => {
            ruby.ary_try_from_iter(items.iter().map(|item| convert(ruby, item)))?.into_value_with(ruby)
        }
        Json::Object(fields) => {
            let pairs =
                fields.iter().map(|(key, item)| Ok::<_, Error>((ruby.sym_new(key.as_str()), convert(ruby, item)?)));
            ruby.hash_try_from_iter(pairs)?.into_value_with(ruby)
        }
    })
}
