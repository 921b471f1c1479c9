//! `Native::Agent`: sends a saved heap or the parts of RSS down a client's socket, or to a file.

use super::heap_file::saved_bytes;
use super::json::to_json;
use super::lines::Lines;
use super::places::{self, Places};
use crate::vm::{self, CaptureRequest, Job, Peer, RecordedLines};
use heapscope_core::native::Memory;
use magnus::{Class, Error, Module, Object, RModule, Ruby, Value};
use std::os::fd::RawFd;
use std::time::{Duration, Instant};

/// How long the process paused, and the parts of its RSS.
type Sent = (Duration, Option<Memory>);

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_module("Agent")?.define_singleton_method("send_to", function!(send_to, 6))
}

/// Gives the seconds that the process paused. The limits are in seconds too.
fn send_to(
    ruby: &Ruby,
    descriptor: RawFd,
    only_memory: bool,
    in_process: bool,
    (time_limit, stall_limit): (u32, u32),
    lines: Option<&Lines>,
    (places, bounds): (Option<Places>, Value),
) -> Result<f64, Error> {
    let [time_limit, stall_limit] = [time_limit, stall_limit].map(|seconds| Duration::from_secs(seconds.into()));
    let mut peer = Peer::new(descriptor, time_limit, stall_limit);
    let (folders, bounds) = (places.map(places::folders), super::from_ruby(ruby, bounds)?);
    let request = CaptureRequest { folders, bounds, ..CaptureRequest::default() };
    let job = if only_memory { Job::Memory } else { Job::Heap };
    let close_window = || lines.map(Lines::close_window).unwrap_or_default();
    let send = if in_process { send_in_process } else { send_forked };
    let (pause, memory) =
        send(ruby, &mut peer, job, request, &close_window).map_err(|error| match peer.file_error {
            Some(number) if error.is_kind_of(ruby.exception_standard_error()) => ruby
                .exception_system_call_error()
                .new_instance(("saving a heap", number))
                .map_or_else(|jump| jump, Error::from),
            _ => error,
        })?;
    lines.inspect(|lines| lines.after_capture(ruby, memory));
    Ok(pause.as_secs_f64())
}

#[cfg(target_os = "linux")]
fn send_forked(
    ruby: &Ruby,
    peer: &mut Peer,
    job: Job,
    request: CaptureRequest,
    close_window: &dyn Fn() -> RecordedLines,
) -> Result<Sent, Error> {
    vm::capture_forked(ruby, peer, job, &request, close_window)
}

#[cfg(not(target_os = "linux"))]
fn send_forked(
    ruby: &Ruby,
    _: &mut Peer,
    _: Job,
    _: CaptureRequest,
    _: &dyn Fn() -> RecordedLines,
) -> Result<Sent, Error> {
    let reason = "a forked capture is safe only on Linux; --in-process captures without one, and pauses the process";
    Err(vm::error(ruby, "CapabilityError", reason))
}

fn send_in_process(
    ruby: &Ruby,
    peer: &mut Peer,
    job: Job,
    request: CaptureRequest,
    close_window: &dyn Fn() -> RecordedLines,
) -> Result<Sent, Error> {
    let started = Instant::now();
    let (sent, answer) = match job {
        Job::Heap => {
            let request = CaptureRequest { with_usage: true, with_work: true, ..request };
            let heap = vm::capture_then(ruby, &request, |capture| close_window().add_to(capture))?;
            let heap = heap.map_err(|cause| vm::core_error(ruby, cause))?;
            ((started.elapsed(), heap.origin().usage.memory.clone()), saved_bytes(ruby, &heap)?)
        }
        Job::Memory => {
            let memory = vm::memory(ruby)?;
            ((started.elapsed(), None), to_json(ruby, &memory)?.into_bytes())
        }
    };
    peer.queue(answer);
    vm::without_gvl(ruby, |cancel| peer.send_all(cancel))?.map_err(|cause| vm::error(ruby, "SnapshotError", cause))?;
    Ok(sent)
}
