//! Tells whether the call of a C method that asked for a sampled block returned, or raised.
//!
//! A hook for returns would turn the JIT off. But Ruby runs a postponed job as a call returns, or soon after. So a call
//! is over if the job finds its frame innermost or gone, and a raise belongs to the calls that are left.

use crate::vm::heap::CallFrame;
use heapscope_core::native::Blocks;

/// A long call's later blocks are not followed.
const MAX_OPEN: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Sample,
    Job,
    Raise,
}

/// The blocks whose calls were not seen to end, each with its address and serial.
#[derive(Default)]
pub struct OpenCalls(Vec<(usize, u64, CallFrame)>);

impl OpenCalls {
    /// For the block that was just added.
    ///
    /// # Safety
    /// The calling thread holds the GVL, and its frames are whole.
    pub unsafe fn add(&mut self, blocks: &mut Blocks, address: usize) -> Option<()> {
        // SAFETY: the caller's promise.
        let (frame, method) = unsafe {
            self.settle(blocks, Moment::Sample);
            (CallFrame::running()?, rb_sys::rb_frame_this_func())
        };
        let block = blocks.get_mut(address)?;
        block.caller.method = method;
        (self.0.len() < MAX_OPEN && self.0.try_reserve(1).is_ok()).then(|| self.0.push((address, block.serial, frame)))
    }

    /// Forgets the calls that have ended and the blocks that were freed. A raise marks those that are left.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn settle(&mut self, blocks: &mut Blocks, moment: Moment) {
        // SAFETY: the caller's promise.
        let returning = unsafe { CallFrame::running() }.filter(|_| moment == Moment::Job);
        let is_raising = moment == Moment::Raise;
        self.0.retain(|&(address, serial, frame)| {
            let Some(block) = blocks.get_mut(address).filter(|block| block.serial == serial) else { return false };
            // SAFETY: the caller's promise.
            let is_running = unsafe { frame.is_running() } && returning != Some(frame);
            block.caller.raised = is_running && is_raising;
            is_running && !is_raising
        });
    }
}
