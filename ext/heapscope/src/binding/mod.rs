//! The private module `HeapScope::Native`, with one file for each class in it.
//!
//! Values cross through `to_ruby` and `from_ruby`. A run's samples stay here until the caller asks for one.

#[macro_use]
mod methods;

mod agent;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod attach;
mod bounds;
mod cgroups;
mod contents;
mod detect;
mod family;
mod flight;
mod from_ruby;
mod heap;
mod heap_file;
mod inventory;
mod json;
mod libraries;
mod lines;
mod malloc_survey;
mod malloc_watch;
mod memory;
mod old_code;
mod peak;
mod places;
mod plumbing;
mod profile;
mod program;
mod request;
mod run;
mod sample;
mod series;
mod stacks;
mod suite;
mod timeline;
mod to_ruby;
mod totals;
mod tracer;

use from_ruby::from_ruby;
use magnus::{Error, Module, Object, Ruby};
use to_ruby::{Writer, to_ruby};

pub fn define(ruby: &Ruby) -> Result<(), Error> {
    let native = crate::vm::gem_module(ruby).define_module("Native")?;
    native.define_singleton_method("gc_refusal", function!(crate::vm::gc_refusal, 0))?;
    agent::define(native)?;
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    attach::define(native)?;
    bounds::define(native)?;
    cgroups::define(ruby, native)?;
    contents::define(native)?;
    detect::define(native)?;
    family::define(native)?;
    flight::define(ruby, native)?;
    inventory::define(native)?;
    json::define(native)?;
    lines::define(ruby, native)?;
    memory::define(native)?;
    old_code::define(native)?;
    peak::define(ruby, native)?;
    plumbing::define(native)?;
    profile::define(ruby, native)?;
    request::define(ruby, native)?;
    run::define(ruby, native)?;
    series::define(ruby, native)?;
    stacks::define(native)?;
    suite::define(ruby, native)?;
    timeline::define(native)?;
    totals::define(ruby, native)?;
    tracer::define(native)?;
    let heap = heap::define(ruby, native)?;
    heap_file::define(heap)?;
    libraries::define(heap)
}
