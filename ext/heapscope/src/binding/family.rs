//! `Native::Family`: what `/proc` tells of any process and its descendants.

use super::to_ruby;
use crate::vm;
use heapscope_core::native::{Limits, Proc};
use magnus::{Error, Module, Object, RModule, Ruby, Value};

pub fn define(native: RModule) -> Result<(), Error> {
    let family = native.define_module("Family")?;
    family.define_singleton_method("members", function!(members, 1))?;
    family.define_singleton_method("descendants", function!(|pid| Proc::default().descendants(pid), 1))?;
    family.define_singleton_method("master_of", function!(|pid| Proc::default().master_of(pid), 1))?;
    family.define_singleton_method("sharing", function!(sharing, 2))?;
    family.define_singleton_method("container", function!(container, 1))
}

fn members(ruby: &Ruby, pid: u32) -> Result<Value, Error> {
    to_ruby(ruby, &vm::without_gvl(ruby, |_| Ok(Proc::default().family(pid)))?)
}

fn sharing(ruby: &Ruby, pid: u32, elders: Vec<u32>) -> Result<Value, Error> {
    to_ruby(ruby, &vm::without_gvl(ruby, |cancel| Proc::default().sharing(pid, &elders, cancel))?)
}

/// The tightest limit of its cgroups, and what is used of that.
fn container(pid: i32) -> Option<(u64, u64)> {
    Limits::of_process(pid).container().map(|room| (room.limit, room.usage))
}
