//! Errors of the classes in `lib/heapscope/support/errors.rb`.

use heapscope_core::Error as CoreError;
use magnus::{Error, ExceptionClass, Module, RModule, Ruby};

/// An error of the class `HeapScope::<class>`.
pub fn error(ruby: &Ruby, class: &str, message: impl Into<String>) -> Error {
    let found = ruby.class_object().const_get("HeapScope").and_then(|gem: RModule| gem.const_get(class));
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
