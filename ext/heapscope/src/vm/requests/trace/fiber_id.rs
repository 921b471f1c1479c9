//! Tells fibers apart, where their switches are polled.

use crate::vm::alloc::jit::has_yjit;
use crate::vm::heap::running_fiber;
use magnus::{Error, Ruby};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct FiberId(pub usize);

impl FiberId {
    /// The running fiber, if this process needs polling.
    pub fn where_polled(ruby: &Ruby) -> Result<Option<Self>, Error> {
        if cfg!(ruby_gte_3_2) || !has_yjit(ruby)? {
            return Ok(None);
        }
        // SAFETY: a `Ruby` exists only with the GVL.
        Ok(unsafe { running_fiber() }.map(Self))
    }
}
