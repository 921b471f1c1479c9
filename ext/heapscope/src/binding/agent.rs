//! `Native::Agent`: sends a saved heap or the parts of RSS down a client's socket. Each function gives the seconds that the process paused.

use super::heap::capture;
use super::heap_file::saved_bytes;
use super::to_json;
use crate::vm::{self, Job, Peer};
use magnus::{Error, Module, Object, RModule, Ruby};
use std::os::fd::RawFd;
use std::time::{Duration, Instant};

pub fn define(native: RModule) -> Result<(), Error> {
    let agent = native.define_module("Agent")?;
    agent.define_singleton_method("send_forked", function!(send_forked, 4))?;
    agent.define_singleton_method("send_in_process", function!(send_in_process, 4))
}

fn peer(socket: RawFd, time_limit: u32, stall_limit: u32) -> Peer {
    Peer::new(socket, Duration::from_secs(time_limit.into()), Duration::from_secs(stall_limit.into()))
}

fn job(only_memory: bool) -> Job {
    if only_memory { Job::Memory } else { Job::Heap }
}

#[cfg(target_os = "linux")]
fn send_forked(ruby: &Ruby, socket: RawFd, only_memory: bool, time_limit: u32, stall_limit: u32) -> Result<f64, Error> {
    Ok(vm::capture_forked(ruby, &mut peer(socket, time_limit, stall_limit), job(only_memory))?.as_secs_f64())
}

#[cfg(not(target_os = "linux"))]
fn send_forked(ruby: &Ruby, _: RawFd, _: bool, _: u32, _: u32) -> Result<f64, Error> {
    let reason = "a forked capture is safe only on Linux; --in-process captures without one, and pauses the process";
    Err(vm::error(ruby, "CapabilityError", reason))
}

fn send_in_process(
    ruby: &Ruby,
    socket: RawFd,
    only_memory: bool,
    time_limit: u32,
    stall_limit: u32,
) -> Result<f64, Error> {
    let (mut peer, started) = (peer(socket, time_limit, stall_limit), Instant::now());
    let (pause, answer) = match job(only_memory) {
        Job::Heap => capture(ruby).and_then(|heap| Ok((started.elapsed(), saved_bytes(ruby, &heap)?)))?,
        Job::Memory => {
            vm::memory(ruby).and_then(|memory| Ok((started.elapsed(), to_json(ruby, &memory)?.into_bytes())))?
        }
    };
    peer.queue(answer);
    vm::without_gvl(ruby, |cancel| peer.send_all(cancel))?.map_err(|cause| vm::error(ruby, "SnapshotError", cause))?;
    Ok(pause.as_secs_f64())
}
