//! Tells when a hook would cost the process its compiled code.

use magnus::{Error, Module, Ruby};
use std::sync::OnceLock;

/// Why adding even an allocation hook would cost the process its compiled code, if it would. Ruby 3.1 drops that at each
/// change to a list of hooks that has a TracePoint in it.
pub fn jit_hazard(ruby: &Ruby) -> Result<Option<String>, Error> {
    let is_at_risk = has_costly_trace_point(ruby) && has_yjit(ruby)?;
    Ok(is_at_risk.then(|| "a TracePoint is on, and another hook would make Ruby 3.1 drop YJIT's code".into()))
}

#[cfg(ruby_lt_3_2)]
fn has_costly_trace_point(_: &Ruby) -> bool {
    unsafe extern "C" {
        static mut ruby_vm_event_flags: rb_sys::rb_event_flag_t;
    }
    // SAFETY: Ruby changes it only with the GVL, which a `Ruby` stands for.
    unsafe { ruby_vm_event_flags & rb_sys::RUBY_EVENT_TRACEPOINT_ALL != 0 }
}

#[cfg(ruby_gte_3_2)]
fn has_costly_trace_point(_: &Ruby) -> bool {
    false
}

/// Ruby 3.1 cannot turn YJIT on later, so it is asked once.
pub fn has_yjit(ruby: &Ruby) -> Result<bool, Error> {
    static HAS_YJIT: OnceLock<bool> = OnceLock::new();
    if let Some(&known) = HAS_YJIT.get() {
        return Ok(known);
    }
    let description: String = ruby.class_object().const_get("RUBY_DESCRIPTION")?;
    Ok(*HAS_YJIT.get_or_init(|| description.contains("+YJIT")))
}
