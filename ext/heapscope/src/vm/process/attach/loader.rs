//! The command's side of the memory that `layout.rs` describes.

use super::layout::{FUNCTIONS, MAGIC, MAILBOX, Mailbox, PAYLOAD, TEXT_BYTES};
use super::remote_call::Caller;
use super::target::Target;
use super::{Outcome, stub};
use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE, c_int};
use procfs_core::process::{MMPermissions, MMapPath};
use std::ffi::CStr;
use std::mem::offset_of;
use std::os::fd::OwnedFd;

/// Ruby handles these unless the app says otherwise.
const RUBYS_SIGNALS: [c_int; 8] = [
    libc::SIGTERM,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGINT,
    libc::SIGALRM,
    libc::SIGCHLD,
];

/// The address of a field of the process's [`Mailbox`].
macro_rules! field {
    ($loader:expr, $name:ident) => {
        $loader.start + (MAILBOX + offset_of!(Mailbox, $name)) as u64
    };
}

pub struct Loader<'a> {
    target: &'a Target,
    start: u64,
}

/// A command's wish for a socket. Once it is dropped, a job that comes late does nothing.
pub struct Request<'a>(&'a Loader<'a>);

impl<'a> Loader<'a> {
    /// The kernel may have joined the code to other code before it, but never to the mailbox.
    pub fn find(target: &'a Target) -> Option<Self> {
        let code = target.maps.iter().filter(|map| map.perms.contains(MMPermissions::EXECUTE));
        code.filter(|map| map.pathname == MMapPath::Anonymous)
            .map(|map| map.address.1.saturating_sub(MAILBOX as u64))
            .find(|&start| target.read_up_to(start, MAGIC.len()) == MAGIC)
            .map(|start| Self { target, start })
    }

    /// The magic word comes last, so memory that was left half filled is never used. No page is ever both writable and
    /// executable, which systemd may forbid. SELinux may forbid any new code, and the first call finds that out.
    pub fn install(caller: &Caller<'a>, binary: &[u8], sources: &[u8]) -> Outcome<Self> {
        let functions = FUNCTIONS.iter().map(|name| caller.symbols.address(name)).collect::<Outcome<Vec<_>>>()?;
        let mapping = |at, bytes: usize, access: c_int, flags: c_int| {
            [at, bytes as u64, access as u64, (flags | MAP_PRIVATE | MAP_ANONYMOUS) as u64, u64::MAX, 0]
        };
        let bytes = PAYLOAD + binary.len() + sources.len();
        let start = caller.system_call("mmap", &mapping(0, bytes, PROT_READ | PROT_EXEC, 0))?;
        let data = mapping(start + MAILBOX as u64, bytes - MAILBOX, PROT_READ | PROT_WRITE, MAP_FIXED);
        caller.system_call("mmap", &data)?;
        let loader = Self { target: caller.target, start };
        loader.write(field!(loader, binary_bytes), &[binary.len() as u64])?;
        loader.write(field!(loader, source_bytes), &[sources.len() as u64])?;
        loader.write(field!(loader, functions), &functions)?;
        loader.target.write(start + PAYLOAD as u64, binary)?;
        loader.target.write(start + (PAYLOAD + binary.len()) as u64, sources)?;
        caller.map_code(&mapping(start, MAILBOX, PROT_READ | PROT_EXEC, MAP_FIXED), &[MAGIC, stub::code()].concat())?;
        Ok(loader)
    }

    pub fn ask(&self) -> Outcome<Request<'_>> {
        self.write(field!(self, offer), &[0])?;
        self.write(field!(self, failure), &[0])?;
        self.write(field!(self, jump), &[0])?;
        self.write(field!(self, is_wanted), &[1])?;
        Ok(Request(self))
    }

    /// Gives Ruby the stub as a job for its next safe point. Its address is always the same, which matters because Ruby
    /// keeps each job's in a table of 32 for good.
    pub fn start_thread(&self, caller: &Caller) -> Outcome {
        // A Ruby that handles no signal yet is too young for a job.
        let Some(handler) = self.signal_handler(caller)? else { return Ok(()) };
        let job = [0, self.start + MAGIC.len() as u64, 0];
        caller.start(caller.symbols.address("rb_postponed_job_register_one")?, &job)?;
        // This wakes a main thread that waits. No app can trap that signal, so Ruby then has nothing to do for it.
        caller.start(handler, &[libc::SIGVTALRM as u64])
    }

    fn signal_handler(&self, caller: &Caller) -> Outcome<Option<u64>> {
        let (known, action) = (field!(self, signal_handler), field!(self, action));
        if let handler @ 1.. = self.target.read_word(known)? {
            return Ok(Some(handler));
        }
        for signal in RUBYS_SIGNALS {
            caller.system_call("syscall", &[libc::SYS_rt_sigaction as u64, signal as u64, 0, action, 8])?;
            let handler = self.target.read_word(action)?;
            if caller.symbols.is_in_ruby(handler) {
                return self.write(known, &[handler]).map(|()| Some(handler));
            }
        }
        Ok(None)
    }

    fn write(&self, address: u64, words: &[u64]) -> Outcome {
        self.target.write(address, &words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>())
    }
}

impl Request<'_> {
    /// Whether the guest has yet to begin.
    pub fn is_open(&self) -> Outcome<bool> {
        Ok(self.0.target.read_word(field!(self.0, is_wanted))? != 0)
    }

    /// Fails if the stub or the guest has.
    pub fn check(&self) -> Outcome {
        let Loader { target, .. } = self.0;
        if target.read_word(field!(self.0, jump))? != 0 {
            return Err("it cannot start a thread. Its ThreadGroup may be frozen, or it has too many".into());
        }
        if target.read_word(field!(self.0, failure))? != 0 {
            // It may be half written.
            std::thread::sleep(std::time::Duration::from_millis(10));
            let text = target.read(field!(self.0, failure), TEXT_BYTES)?;
            return Err(CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned());
        }
        Ok(())
    }

    pub fn socket(&self) -> Outcome<Option<OwnedFd>> {
        let Loader { target, .. } = self.0;
        let offer = target.read_word(field!(self.0, offer))?;
        // The guest may have given up, and the number may be one of the app's by now.
        let is_offered = |socket: &OwnedFd| {
            nix::sys::stat::fstat(socket)
                .is_ok_and(|it| (it.st_mode & libc::S_IFMT, it.st_ino) == (libc::S_IFSOCK, offer >> 32))
        };
        Ok((offer != 0).then(|| target.take_descriptor(offer as i32).ok().filter(is_offered)).flatten())
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        // If this fails, the process is gone.
        let _ = self.0.write(field!(self.0, is_wanted), &[0]);
    }
}
