//! Calls one function on the process's main thread, in such a way that this command may die at any moment.
//!
//! Ruby keeps `SIGVTALRM` to wake its own threads, with a handler that does nothing. The thread is sent that signal, and
//! is stopped again as the kernel has just saved all its state for the handler. One write of the registers then puts
//! the function in the handler's place. Before that write nothing has changed, and after it the kernel restores the
//! thread by itself. So the function must be one that a signal handler may call.
//!
//! Nothing here steps or sets a breakpoint, since either would end in `SIGTRAP` without a tracer.

use super::Outcome;
use super::registers::{ADDRESS_BITS, Registers};
use super::seccomp;
use super::symbols::Symbols;
use super::target::{GONE, Target, forbidden};
use super::wait::Wait;
use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal::{SIGTRAP, SIGVTALRM};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use std::ops::RangeInclusive;
use std::thread;
use std::time::{Duration, Instant};

const SIGNAL_BIT: u64 = 1 << (SIGVTALRM as u32 - 1);
/// The pause between two looks at whether the thread has stopped.
const POLL: Duration = Duration::from_micros(10);
/// How long a stop is awaited in any case. To give up halfway through a call would end the thread's own with `EINTR`.
const GRACE: Duration = Duration::from_secs(1);
/// How much of the stack is searched for signs of an exit: of what was used lately, and of what is in use.
const STALE_BYTES: usize = 8 << 10;
const LIVE_BYTES: usize = 256 << 10;

pub struct Caller<'a> {
    pub target: &'a Target,
    pub symbols: &'a Symbols,
    wait: &'a Wait<'a>,
    /// The return addresses that show that the process is exiting.
    exit_code: [RangeInclusive<u64>; 2],
}

/// Why one try made no call, or lost its result.
enum Miss {
    /// Something else came in between, such as a signal.
    NotNow,
    Never(String),
}

impl From<String> for Miss {
    fn from(cause: String) -> Self {
        Self::Never(cause)
    }
}

impl From<Errno> for Miss {
    fn from(cause: Errno) -> Self {
        Self::Never(forbidden(cause.into()))
    }
}

impl<'a> Caller<'a> {
    pub fn new(target: &'a Target, symbols: &'a Symbols, wait: &'a Wait) -> Outcome<Self> {
        let inside = |name| symbols.find(name).map(|code| code.start + 1..=code.end);
        Ok(Self { target, symbols, wait, exit_code: [inside("ruby_vm_destruct")?, inside("exit")?] })
    }

    /// Begins the call, and lets the thread go. A later call begins only after this one has returned.
    pub fn start(&self, function: u64, arguments: &[u64]) -> Outcome {
        self.persist(|| self.divert(function, arguments))
    }

    /// Calls a function of the C library that makes one system call, and gives that call's result. It may be called
    /// more than once.
    pub fn system_call(&self, name: &str, arguments: &[u64]) -> Outcome<u64> {
        self.system_call_then(name, arguments, |_| Ok(()))
    }

    /// As [`Self::system_call`] for a call that maps memory, into which it writes `code` from its end to its start.
    pub fn map_code(&self, arguments: &[u64], code: &[u8]) -> Outcome<u64> {
        self.system_call_then("mmap", arguments, |start| {
            code.chunks_exact(8).enumerate().rev().try_for_each(|(index, word)| {
                let word = i64::from_ne_bytes(word.try_into().expect("a chunk is a word"));
                Ok(ptrace::write(self.target.pid, (start + 8 * index as u64) as _, word)?)
            })
        })
    }

    fn system_call_then(
        &self,
        name: &str,
        arguments: &[u64],
        then: impl Fn(u64) -> Result<(), Miss> + Sync,
    ) -> Outcome<u64> {
        let (function, pid) = (self.symbols.address(name)?, self.target.pid);
        self.persist(|| {
            self.divert(function, arguments)?;
            for _entry_and_exit in 0..2 {
                ptrace::syscall(pid, None)?;
                self.expect(WaitStatus::PtraceSyscall(pid))?;
            }
            let result = Registers::of(pid)?.result();
            if (-4095..0).contains(&(result as i64)) {
                return Err(format!("{name} failed in it: {}", Errno::from_raw(-(result as i32)).desc()).into());
            }
            then(result).map(|()| result)
        })
    }

    /// Each try has a thread of its own. Its end lets go of the process just as this command's death would, even of one
    /// that has not stopped yet.
    fn persist<T: Send>(&self, attempt: impl Fn() -> Result<T, Miss> + Sync) -> Outcome<T> {
        let finish = || attempt().inspect(|_| ptrace::detach(self.target.pid, None).unwrap_or_default());
        loop {
            let outcome = thread::scope(|scope| {
                let tracer = thread::Builder::new().spawn_scoped(scope, finish);
                let tracer = tracer.map_err(|cause| format!("this command cannot start a thread: {cause}"))?;
                tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            match outcome {
                Ok(value) => return Ok(value),
                Err(Miss::Never(cause)) => return Err(if self.target.has_ended() { GONE.into() } else { cause }),
                Err(Miss::NotNow) => self.wait.pause()?,
            }
        }
    }

    /// Whether a filter of its system calls could end the process for one of ours.
    pub fn check_filters(&self) -> Outcome {
        let is_filtered = self.target.status()?.seccomp.is_some_and(|mode| mode != 0);
        if is_filtered { self.persist(|| self.stop().and_then(|()| Ok(seccomp::check(self.target)?))) } else { Ok(()) }
    }

    fn stop(&self) -> Result<(), Miss> {
        let pid = self.target.pid;
        // The last try's thread may still be letting go.
        if self.target.is_asleep_in_c() || self.target.status()?.tracerpid != 0 {
            return Err(Miss::NotNow);
        }
        // With this option, a stop at a system call leaves no signal behind.
        ptrace::seize(pid, Options::PTRACE_O_TRACESYSGOOD)?;
        ptrace::interrupt(pid)?;
        self.expect(self.interrupted())
    }

    fn interrupted(&self) -> WaitStatus {
        WaitStatus::PtraceEvent(self.target.pid, SIGTRAP, libc::PTRACE_EVENT_STOP)
    }

    /// Leaves the thread stopped at the start of `function`.
    fn divert(&self, function: u64, arguments: &[u64]) -> Result<(), Miss> {
        let pid = self.target.pid;
        self.stop()?;
        let before = Registers::of(pid)?;
        self.check(&before)?;

        // SAFETY: it takes only numbers.
        Errno::result(unsafe { libc::syscall(libc::SYS_tgkill, pid.as_raw(), pid.as_raw(), SIGVTALRM as i32) })?;
        ptrace::cont(pid, None)?;
        self.expect(WaitStatus::PtraceEvent(pid, SIGVTALRM, 0))?;
        // This stop comes after the signal's frame is built, and before the thread runs any instruction.
        ptrace::interrupt(pid)?;
        ptrace::cont(pid, SIGVTALRM)?;
        self.expect(self.interrupted())?;
        let mut registers = Registers::of(pid)?;
        if *registers.arguments()[0] != SIGVTALRM as u64 || registers.stack() == before.stack() {
            return Err(Miss::NotNow);
        }
        // Otherwise the call that the thread was in would end with `EINTR`.
        for (address, value) in before.restart_from(&registers).into_iter().flatten() {
            self.target.write(address, &value.to_ne_bytes())?;
        }
        *registers.counter() = function;
        registers.arguments().into_iter().zip(arguments).for_each(|(register, &value)| *register = value);
        Ok(registers.store(pid)?)
    }

    /// The thread is stopped, so what is seen here still holds as the function runs.
    fn check(&self, registers: &Registers) -> Result<(), Miss> {
        if !self.target.is_same_program() || self.is_exiting(registers)? {
            return Err(Miss::Never(GONE.into()));
        }
        // Ruby blocks the signal while it forks, and so does the kernel while an earlier call runs.
        let status = self.target.status()?;
        if status.sigcgt & !status.sigblk & SIGNAL_BIT == 0 { Err(Miss::NotNow) } else { Ok(()) }
    }

    /// A job cannot be given to a VM that is being freed. The function that does so leaves its address on the stack,
    /// where it stays until `exit` writes its own.
    fn is_exiting(&self, registers: &Registers) -> Outcome<bool> {
        let top = registers.stack() / 8 * 8;
        self.target.read_word(top)?;
        let read = |address, bytes| self.target.read_up_to(address, bytes);
        let sides = [read(top.saturating_sub(STALE_BYTES as u64), STALE_BYTES), read(top, LIVE_BYTES)];
        let words = sides.iter().flat_map(|bytes| bytes.chunks_exact(8).flat_map(<[u8; 8]>::try_from));
        let mut addresses = words.map(u64::from_ne_bytes).chain(registers.code_addresses());
        Ok(addresses.any(|word| self.exit_code.iter().any(|code| code.contains(&(word & ADDRESS_BITS)))))
    }

    /// It only peeks at the stop. So if that is for one of the app's signals, the thread gets it as it is let go.
    fn expect(&self, wanted: WaitStatus) -> Result<(), Miss> {
        let flags = WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT | WaitPidFlag::WNOHANG;
        let began = Instant::now();
        loop {
            match waitid(Id::Pid(self.target.pid), flags | WaitPidFlag::__WALL) {
                Ok(WaitStatus::StillAlive) if began.elapsed() < GRACE => thread::sleep(POLL),
                Ok(WaitStatus::StillAlive) => self.wait.pause()?,
                Ok(status) if status == wanted => return Ok(()),
                Ok(WaitStatus::PtraceEvent(_, signal, libc::PTRACE_EVENT_STOP)) if signal != SIGTRAP => {
                    return Err(self.target.stopped().into());
                }
                // A real-time signal has no name, which makes it an error.
                Ok(WaitStatus::PtraceEvent(..)) | Err(Errno::EINVAL) => return Err(Miss::NotNow),
                _ => return Err(Miss::Never(GONE.into())),
            }
        }
    }
}
