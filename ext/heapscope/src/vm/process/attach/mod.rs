//! Reaches a Ruby process that never loaded heapscope, and gives a socket to it. See docs/vm.md.
//!
//! `guest.rs` runs in that process, and all else in the command's.

mod guest;
mod layout;
mod loader;
mod registers;
mod remote_call;
mod seccomp;
mod stub;
mod symbols;
mod target;
mod wait;

pub use guest::{arrive, end_conversation, send_line};

use heapscope_core::Cancel;
use heapscope_core::native::Limits;
use loader::Loader;
use nix::fcntl::Flock;
use remote_call::Caller;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::{Duration, Instant};
use symbols::Symbols;
use target::{Target, take_turn};
use wait::{LOADING, SAFE_POINT, TURN, Wait};

/// The error is a clause for the user, with the cause and the remedy.
type Outcome<T = ()> = Result<T, String>;

/// Ruby notes a job in the running fiber, which may never run again.
const ASK_AGAIN: Duration = Duration::from_secs(1);
/// Two copies of the extension while it loads, and the Ruby code.
const GUEST_BYTES: u64 = 16 << 20;

/// The minor version of the process's Ruby, such as "3.4", if nothing stands in the way. It touches nothing.
pub fn examine(pid: i32, cancel: &Cancel) -> Outcome<String> {
    open_checked(pid, cancel).map(|(_turn, _, symbols)| symbols.version)
}

/// The lock keeps other commands out until it is dropped.
fn open_checked(pid: i32, cancel: &Cancel) -> Outcome<(Flock<File>, Target, Symbols)> {
    let turn = take_turn(pid, &Wait::new(cancel, &TURN))?;
    let target = Target::open(pid)?;
    let symbols = Symbols::of(&target)?;
    target.check()?;
    Ok((turn, target, symbols))
}

/// Whether it runs CRuby and is no copy that a capture has made.
pub fn is_ruby(pid: i32) -> bool {
    Target::open(pid).is_ok_and(|target| !target.is_hidden_child() && Symbols::ruby_in(&target).is_some())
}

/// `binary` is the extension for the process's Ruby, and `sources` is what `guest.rs` evaluates.
pub fn connect(pid: i32, binary: &Path, sources: &[u8], cancel: &Cancel) -> Outcome<OwnedFd> {
    let (_turn, target, symbols) = open_checked(pid, cancel)?;
    let wait = Wait::new(cancel, &SAFE_POINT);
    let caller = Caller::new(&target, &symbols, &wait)?;
    let loader = Loader::find(&target).map_or_else(|| install(&caller, binary, sources), Ok)?;
    let request = loader.ask()?;
    let mut ask_at = Instant::now();
    while request.is_open()? {
        if Instant::now() >= ask_at {
            loader.start_thread(&caller)?;
            ask_at = Instant::now() + ASK_AGAIN;
        }
        request.check()?;
        wait.pause()?;
    }
    let wait = Wait::new(cancel, &LOADING);
    loop {
        match request.check().and_then(|()| request.socket())? {
            Some(socket) => return Ok(socket),
            None => wait.pause()?,
        }
    }
}

fn install<'a>(caller: &Caller<'a>, binary: &Path, sources: &[u8]) -> Outcome<Loader<'a>> {
    if let Some(room) = Limits::of_process(caller.target.pid.as_raw()).too_tight_for(GUEST_BYTES) {
        return Err(room.refusal("code of heapscope's", GUEST_BYTES));
    }
    let file = std::fs::read(binary).map_err(|cause| format!("cannot read {}: {cause}", binary.display()))?;
    let binary = symbols::loaded_part(&file).ok_or("heapscope's extension is damaged. Install the gem again")?;
    caller.target.check_file_limit(binary.len() as u64)?;
    caller.check_filters()?;
    Loader::install(caller, binary, sources)
}
