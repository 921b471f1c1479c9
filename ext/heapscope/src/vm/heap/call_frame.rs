//! Tells whether a call that was seen earlier is still running.

use super::layout::running_context;

/// One call, by the address of its frame and the place that it returns to.
#[derive(Clone, Copy, PartialEq)]
pub struct CallFrame {
    address: usize,
    returns_to: usize,
}

impl CallFrame {
    /// The innermost call.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn running() -> Option<Self> {
        // SAFETY: the caller's promise.
        let context = unsafe { running_context() }?;
        let address = context.newest_frame();
        Some(Self { address, returns_to: context.return_address(address)? })
    }

    /// False in any other fiber.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn is_running(self) -> bool {
        // SAFETY: the caller's promise.
        unsafe { running_context() }.and_then(|context| context.return_address(self.address)) == Some(self.returns_to)
    }
}
