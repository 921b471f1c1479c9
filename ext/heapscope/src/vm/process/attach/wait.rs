//! Every wait for the process has a limit.

use super::Outcome;
use heapscope_core::Cancel;
use std::time::{Duration, Instant};

/// On a busy process, the main thread waits 100 ms for each other thread.
pub const SAFE_POINT: Limit =
    Limit { seconds: 10, cause: "its main thread is stuck in C", remedy: "Try again once that call has returned" };
pub const LOADING: Limit =
    Limit { seconds: 60, cause: "its threads left no time for heapscope's", remedy: "Try again when it is less busy" };
pub const TURN: Limit = Limit { seconds: 20, cause: "another command is attaching to it", remedy: "Try again" };

/// How long to wait for something, and what to say then.
pub struct Limit {
    seconds: u64,
    cause: &'static str,
    remedy: &'static str,
}

/// A wait for the process, which ends with an interrupt or at its limit.
pub struct Wait<'a> {
    cancel: &'a Cancel,
    limit: &'static Limit,
    began: Instant,
}

impl<'a> Wait<'a> {
    pub fn new(cancel: &'a Cancel, limit: &'static Limit) -> Self {
        Self { cancel, limit, began: Instant::now() }
    }

    pub fn pause(&self) -> Outcome {
        self.cancel.check().map_err(|cause| cause.to_string())?;
        let Limit { seconds, cause, remedy } = self.limit;
        if self.began.elapsed().as_secs() >= *seconds {
            return Err(format!("{cause} (waited for {seconds} s). {remedy}"));
        }
        std::thread::sleep(Duration::from_millis(1));
        Ok(())
    }
}
