//! The process as `/proc` shows it, and what forbids attaching to it. Nothing here stops it.

use super::Outcome;
use super::wait::Wait;
use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use nix::unistd::Pid;
use procfs_core::FromBufRead;
use procfs_core::FromRead;
use procfs_core::process::{LimitValue, Limits, MemoryMap, MemoryMaps, Stat, Status};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;

pub const GONE: &str = "it has exited, or has started another program";

pub struct Target {
    pub pid: Pid,
    pub maps: Vec<MemoryMap>,
    /// It stays with the program that ran as it was opened, so no write can reach one that has replaced it.
    memory: File,
    /// The kernel's first words to that program, which hold its random addresses.
    auxv: Vec<u8>,
}

impl Target {
    pub fn open(pid: i32) -> Outcome<Self> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{pid}/mem")).map_err(forbidden)?;
        let mut target = Self { pid: Pid::from_raw(pid), maps: Vec::new(), memory, auxv: Vec::new() };
        target.auxv = target.file("auxv")?;
        target.maps = MemoryMaps::from_buf_read(target.text("maps")?.as_bytes()).map_err(|_| GONE)?.0;
        Ok(target)
    }

    pub fn check(&self) -> Outcome {
        let status = self.status()?;
        if status.tgid != self.pid.as_raw() {
            return Err(format!("it is a thread. Give its process, {}", status.tgid));
        }
        if status.tracerpid != 0 {
            return Err(format!("process {} is already tracing it. Detach that first", status.tracerpid));
        }
        if status.state.starts_with('T') {
            return Err(self.stopped());
        }
        // The kernel asks for permission before it looks at the number.
        match self.take_descriptor(-1) {
            Err(cause) if cause.raw_os_error() != Some(libc::EBADF) => Err(forbidden(cause)),
            _ => Ok(()),
        }
    }

    /// A write beyond that limit would end the process with `SIGXFSZ`.
    pub fn check_file_limit(&self, bytes: u64) -> Outcome {
        match Limits::from_buf_read(self.text("limits")?.as_bytes()).map_err(|_| GONE)?.max_file_size.soft_limit {
            LimitValue::Value(limit) if limit < bytes => Err(format!(
                "its limit on a file's size is below the {bytes} bytes of heapscope's code. Raise it with prlimit"
            )),
            _ => Ok(()),
        }
    }

    pub fn stopped(&self) -> String {
        format!("it is stopped. Let it go on with `kill -CONT {}`", self.pid)
    }

    pub fn status(&self) -> Outcome<Status> {
        Status::from_buf_read(self.text("status")?.as_bytes()).map_err(|_| GONE.into())
    }

    pub fn is_hidden_child(&self) -> bool {
        let stat = self.text("stat").ok().and_then(|text| Stat::from_read(text.as_bytes()).ok());
        stat.is_some_and(|stat| stat.exit_signal != Some(libc::SIGCHLD))
    }

    pub fn has_ended(&self) -> bool {
        !self.is_same_program() || !self.status().is_ok_and(|status| status.vmsize.is_some())
    }

    pub fn is_a_service(&self) -> bool {
        self.text("cgroup").is_ok_and(|groups| groups.lines().any(|line| line.ends_with(".service")))
    }

    pub fn is_same_program(&self) -> bool {
        self.file("auxv").is_ok_and(|auxv| auxv == self.auxv)
    }

    /// Ruby never waits in these calls, and no signal leaves their time as it was.
    pub fn is_asleep_in_c(&self) -> bool {
        let call = self.text("syscall").ok().and_then(|text| text.split(' ').next()?.parse().ok());
        matches!(call, Some(libc::SYS_nanosleep | libc::SYS_clock_nanosleep))
    }

    pub fn read(&self, address: u64, length: usize) -> Outcome<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.memory.read_exact_at(&mut bytes, address).map_err(|_| GONE)?;
        Ok(bytes)
    }

    /// As much as is mapped from `address` on.
    pub fn read_up_to(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let count = self.memory.read_at(&mut bytes, address).unwrap_or(0);
        bytes.truncate(count);
        bytes
    }

    pub fn read_word(&self, address: u64) -> Outcome<u64> {
        let mut word = [0; 8];
        self.memory.read_exact_at(&mut word, address).map_err(|_| GONE)?;
        Ok(u64::from_ne_bytes(word))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Outcome {
        self.memory.write_all_at(bytes, address).map_err(|_| GONE.into())
    }

    /// A copy of one of its descriptors.
    pub fn take_descriptor(&self, number: RawFd) -> io::Result<OwnedFd> {
        // SAFETY: both calls take only numbers, and give a new descriptor that nothing else owns.
        unsafe {
            let owned = |result| Errno::result(result).map(|fd: libc::c_long| OwnedFd::from_raw_fd(fd as RawFd));
            let process = owned(libc::syscall(libc::SYS_pidfd_open, self.pid.as_raw(), 0))?;
            Ok(owned(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), number, 0))?)
        }
    }

    fn file(&self, name: &str) -> Outcome<Vec<u8>> {
        fs::read(format!("/proc/{}/{name}", self.pid)).map_err(forbidden)
    }

    fn text(&self, name: &str) -> Outcome<String> {
        Ok(String::from_utf8_lossy(&self.file(name)?).into_owned())
    }
}

/// Keeps other commands out until it is dropped. One of them may change the maps, so they are read afterwards.
pub fn take_turn(pid: i32, wait: &Wait) -> Outcome<Flock<File>> {
    loop {
        let folder = File::open(format!("/proc/{pid}")).map_err(forbidden)?;
        match Flock::lock(folder, FlockArg::LockExclusiveNonblock) {
            Ok(lock) => return Ok(lock),
            Err((_, Errno::EAGAIN)) => wait.pause()?,
            Err((_, cause)) => return Err(forbidden(cause.into())),
        }
    }
}

/// Why the system refused to show or to trace the process.
pub fn forbidden(cause: io::Error) -> String {
    match cause.kind() {
        ErrorKind::PermissionDenied => {
            no_permission(fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default().trim())
        }
        ErrorKind::Unsupported => "attaching needs Linux 5.6 or later. Turn on the agent instead".into(),
        _ if matches!(cause.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)) => GONE.into(),
        _ => cause.to_string(),
    }
}

fn no_permission(yama_scope: &str) -> String {
    const REMEDY: &str = "Run this as root, and in a container with the capability SYS_PTRACE";
    match yama_scope {
        "3" => "kernel.yama.ptrace_scope is 3, which forbids it until a reboot. Turn on the agent instead".into(),
        "1" | "2" => format!("there is no permission, as kernel.yama.ptrace_scope is {yama_scope}. {REMEDY}"),
        _ => format!("there is no permission to trace it. {REMEDY}"),
    }
}
