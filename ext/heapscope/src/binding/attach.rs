//! `Native::Attach`: reaches a process that never loaded heapscope. It is defined only where that can be done.

use crate::vm::{self, attach, with_bytes};
use heapscope_core::Cancel;
use magnus::{Error, Module, Object, RModule, RString, Ruby};
use std::io::ErrorKind;
use std::os::fd::{IntoRawFd, RawFd};
use std::path::PathBuf;

pub fn define(native: RModule) -> Result<(), Error> {
    let module = native.define_module("Attach")?;
    module.define_singleton_method("ruby?", function!(attach::is_ruby, 1))?;
    module.define_singleton_method("examine", function!(examine, 1))?;
    module.define_singleton_method("connect", function!(connect, 3))?;
    module.define_singleton_method("send_line", function!(send_line, 2))?;
    module.define_singleton_method("shutdown", function!(attach::end_conversation, 1))?;
    module.define_singleton_method("withdraw", function!(|ruby: &Ruby| vm::withdraw_overflow_guard(ruby), 0))
}

fn examine(ruby: &Ruby, pid: i32) -> Result<String, Error> {
    apart(ruby, move |cancel| attach::examine(pid, cancel))
}

fn connect(ruby: &Ruby, pid: i32, binary: PathBuf, sources: RString) -> Result<RawFd, Error> {
    let sources = with_bytes(sources, <[u8]>::to_vec);
    apart(ruby, move |cancel| attach::connect(pid, &binary, &sources, cancel)).map(IntoRawFd::into_raw_fd)
}

/// Each stop of the process sends this one `SIGCHLD`, which must not make the work start again.
fn apart<T: Send + 'static>(
    ruby: &Ruby,
    work: impl FnOnce(&Cancel) -> Result<T, String> + Send + 'static,
) -> Result<T, Error> {
    let outcome = vm::once_without_gvl(ruby, |cancel| Ok(work(cancel)), || Ok(()))?;
    outcome.map_err(|cause| vm::error(ruby, "CapabilityError", cause))
}

/// `None` if the other end has gone, and false if there is no room now.
fn send_line(socket: RawFd, line: RString) -> Option<bool> {
    match with_bytes(line, |bytes| attach::send_line(socket, bytes)) {
        Ok(()) => Some(true),
        Err(cause) => (cause.kind() == ErrorKind::WouldBlock).then_some(false),
    }
}
