//! Runs the process's filters of system calls on those that a guest makes and a Ruby program may never have. systemd's
//! filters end a process for a call that they forbid.

use super::Outcome;
use super::target::Target;
use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET};
use libc::{SECCOMP_RET_ACTION_FULL, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_TRAP, sock_filter};
use nix::errno::Errno;

const GET_FILTER: libc::c_long = 0x420c;
/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// Each call's name, number and first argument.
const CALLS: [(&str, libc::c_long, libc::c_int); 5] = [
    ("memfd_create", libc::SYS_memfd_create, 0),
    ("socketpair", libc::SYS_socketpair, libc::AF_UNIX),
    ("sendto", libc::SYS_sendto, 0),
    ("shutdown", libc::SYS_shutdown, 0),
    ("madvise", libc::SYS_madvise, 0),
];

/// The calling thread has stopped the process. Reading its filters takes more privilege than a container has, but those
/// of a container's runtime only make a call fail.
pub fn check(target: &Target) -> Outcome {
    for index in 0.. {
        let filter = match read(target, index) {
            Ok(filter) => filter,
            Err(Errno::EACCES) if target.is_a_service() => {
                return Err("systemd filters its system calls, and only root can see whether that is safe".into());
            }
            Err(_) => break,
        };
        let is_fatal = |number, argument| {
            let action = run(&filter, &[number as u32, ARCHITECTURE, 0, 0, argument as u32]);
            matches!(
                action.map(|it| it & SECCOMP_RET_ACTION_FULL),
                Some(SECCOMP_RET_KILL_PROCESS | SECCOMP_RET_KILL_THREAD | SECCOMP_RET_TRAP)
            )
        };
        if let Some((name, ..)) = CALLS.iter().find(|&&(_, number, argument)| is_fatal(number, argument)) {
            return Err(format!("its seccomp filter would kill it for calling {name}. Turn on the agent instead"));
        }
    }
    Ok(())
}

fn read(target: &Target, index: usize) -> nix::Result<Vec<sock_filter>> {
    let mut filter = vec![sock_filter { code: 0, jt: 0, jf: 0, k: 0 }; libc::BPF_MAXINSNS as usize];
    // SAFETY: the kernel writes one filter, and takes none that is longer than this.
    let length =
        unsafe { libc::syscall(libc::SYS_ptrace, GET_FILTER, target.pid.as_raw(), index, filter.as_mut_ptr()) };
    filter.truncate(Errno::result(length)? as usize);
    Ok(filter)
}

/// `call` is the start of a `seccomp_data`. `None` for an instruction that libseccomp never writes.
fn run(filter: &[sock_filter], call: &[u32]) -> Option<u32> {
    let (mut next, mut value) = (0, 0);
    loop {
        let &sock_filter { code, jt, jf, k } = filter.get(next)?;
        let branch = |is_true| usize::from(if is_true { jt } else { jf });
        next += 1;
        match (u32::from(code) & 7, u32::from(code) & !7) {
            (BPF_RET, 0) => return Some(k),
            (BPF_LD, BPF_ABS) => value = call.get(k as usize / 4).copied().unwrap_or(0),
            (BPF_ALU, BPF_AND) => value &= k,
            (BPF_JMP, BPF_JA) => next += k as usize,
            (BPF_JMP, BPF_JEQ) => next += branch(value == k),
            (BPF_JMP, BPF_JGT) => next += branch(value > k),
            (BPF_JMP, BPF_JGE) => next += branch(value >= k),
            (BPF_JMP, BPF_JSET) => next += branch(value & k != 0),
            _ => return None,
        }
    }
}
