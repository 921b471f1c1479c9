//! `Native::Cgroups`: this process's cgroups, found once and read at each look.

use crate::vm;
use heapscope_core::native::Limits;
use magnus::{Error, Module, Object, RModule, Ruby};

#[magnus::wrap(class = "HeapScope::Native::Cgroups", free_immediately, wb_protected)]
pub struct Cgroups(Limits);

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Cgroups>(ruby, native, "Cgroups")?;
    class.define_singleton_method("new", function!(find, 0))?;
    class.define_method("container", method!(container, 0))
}

fn find(ruby: &Ruby) -> Result<Cgroups, Error> {
    vm::without_gvl(ruby, |_| Ok(Cgroups(Limits::of_this_process())))
}

/// The tightest limit, and what a capture of the idle process would leave to spare.
#[cfg(target_os = "linux")]
fn container(ruby: &Ruby, Cgroups(found): &Cgroups) -> Result<Option<(u64, i64)>, Error> {
    let look = || if found.is_stale() { Limits::of_this_process().container() } else { found.container() };
    let room = vm::without_gvl(ruby, |_| Ok(look()))?;
    Ok(room.map(|room| (room.limit, room.spare(vm::bytes_for_a_copy()))))
}

#[cfg(not(target_os = "linux"))]
fn container(Cgroups(_): &Cgroups) -> Option<(u64, i64)> {
    None
}
