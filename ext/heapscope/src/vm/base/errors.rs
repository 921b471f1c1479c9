//! Errors of the classes in `lib/heapscope/support/errors.rb`.

use heapscope_core::Error as CoreError;
use magnus::{Error, ExceptionClass, Module, RModule, Ruby, value::Opaque};
use std::sync::OnceLock;

static GEM: OnceLock<Opaque<RModule>> = OnceLock::new();

/// Defines the module `HeapScope`. In a process that was attached to, no constant leads to it afterwards.
pub fn keep_gem_module(ruby: &Ruby) -> Result<RModule, Error> {
    let gem = ruby.define_module("HeapScope")?;
    ruby.gc_register_mark_object(gem);
    GEM.get_or_init(|| gem.into());
    Ok(gem)
}

pub fn gem_module(ruby: &Ruby) -> RModule {
    ruby.get_inner(*GEM.get().expect("the extension keeps it as it loads"))
}

/// An error of the class `HeapScope::<class>`.
pub fn error(ruby: &Ruby, class: &str, message: impl Into<String>) -> Error {
    let found = gem_module(ruby).const_get(class);
    found.map_or_else(|missing| missing, |class: ExceptionClass| Error::new(class, message.into()))
}

/// The Ruby error for a failure of the core crate.
pub fn core_error(ruby: &Ruby, cause: CoreError) -> Error {
    let class = match cause {
        CoreError::OutOfMemory | CoreError::TooLarge(_) => "AnalysisLimitError",
        CoreError::BadFile(_) => "InvalidReportError",
        _ => "SnapshotError",
    };
    error(ruby, class, cause.to_string())
}
