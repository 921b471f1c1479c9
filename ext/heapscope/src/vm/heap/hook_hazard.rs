//! The reasons not to hook the VM's internal events.

use super::ractors::{is_ractor_starting, ractor_count};
use crate::vm::base::errors::core_error;
use crate::vm::base::headroom::is_stack_low;
use magnus::{Error, Ruby};

pub const LOW_STACK: &str = "a stack was nearly full, and left the allocation hook no room to work";

/// Why an allocation hook is unsafe in this process now, as a clause for a report. It may call Ruby, so the `Err` may be
/// an interrupt such as a Timeout, which the caller must pass on.
pub fn hook_hazard(ruby: &Ruby) -> Result<Option<String>, Error> {
    if let Some(reason) = crate::vm::base::modular_gc::gc_refusal() {
        return Ok(Some(reason.into()));
    }
    let version = crate::vm::process::os::ruby_version();
    if matches!(&*version, "3.2.0" | "3.2.1" | "3.2.2") {
        return Ok(Some(format!("an allocation hook can crash Ruby {version} (Ruby bug 19482, fixed in 3.2.3)")));
    }
    let is_alone = ractor_count(ruby)? == Some(1);
    // SAFETY: a `Ruby` exists only with the GVL, and each check is what the next one needs.
    let hazard = unsafe {
        if !is_alone {
            Some("another Ractor is running, and an allocation hook can crash Ruby beside one")
        } else if is_stack_low() {
            Some(LOW_STACK)
        } else {
            let is_starting = is_ractor_starting().map_err(|cause| core_error(ruby, cause))?;
            is_starting.then_some("another Ractor is starting, and an allocation hook can crash Ruby beside one")
        }
    };
    Ok(hazard.map(String::from))
}
