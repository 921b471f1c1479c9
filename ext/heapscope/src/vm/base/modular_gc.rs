//! Refuses a collector other than Ruby's own. From Ruby 3.4, a build with `--with-modular-gc` can load one at its start.
//!
//! Such a collector has other pages, slots and counters, and may move objects or run on threads of its own.

use super::errors::error;
use magnus::value::ReprValue;
use magnus::{Error, Module, RHash, Ruby, Value};
use std::sync::OnceLock;

static REFUSAL: OnceLock<String> = OnceLock::new();

/// Call it first, as the extension loads. `RUBY_GC_LIBRARY` would not do: other builds ignore it, and it may name the
/// default collector.
pub fn identify_gc(ruby: &Ruby) -> Result<(), Error> {
    if cfg!(ruby_gte_3_4) {
        let config: RHash = ruby.class_object().const_get::<_, Value>("GC")?.funcall("config", ())?;
        let name: Option<String> = config.lookup(ruby.to_symbol("implementation"))?;
        if let Some(name) = name.filter(|name| name != "default") {
            REFUSAL.get_or_init(|| {
                format!("only Ruby's default GC is supported, and this process uses {name:?}; unset RUBY_GC_LIBRARY")
            });
        }
    }
    Ok(())
}

/// Why nothing in this process may be walked, hooked or patched, as a clause for a report.
pub fn gc_refusal() -> Option<&'static str> {
    REFUSAL.get().map(String::as_str)
}

pub fn require_default_gc(ruby: &Ruby) -> Result<(), Error> {
    gc_refusal().map_or(Ok(()), |reason| Err(error(ruby, "CapabilityError", reason)))
}
