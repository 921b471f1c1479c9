//! A stopped thread's registers, on each processor.

use libc::{ucontext_t, user_regs_struct};
use nix::sys::ptrace;
use nix::unistd::Pid;
use std::mem::offset_of;

/// On arm64 a return address may have a signature above these.
pub const ADDRESS_BITS: u64 = (1 << 48) - 1;

pub struct Registers(user_regs_struct);

impl Registers {
    pub fn of(pid: Pid) -> nix::Result<Self> {
        ptrace::getregs(pid).map(Self)
    }

    pub fn store(self, pid: Pid) -> nix::Result<()> {
        ptrace::setregs(pid, self.0)
    }
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    pub fn counter(&mut self) -> &mut u64 {
        &mut self.0.rip
    }

    pub fn code_addresses(&self) -> [u64; 1] {
        [self.0.rip]
    }

    pub fn stack(&self) -> u64 {
        self.0.rsp
    }

    pub fn arguments(&mut self) -> [&mut u64; 6] {
        let user_regs_struct { rdi, rsi, rdx, rcx, r8, r9, .. } = &mut self.0;
        [rdi, rsi, rdx, rcx, r8, r9]
    }

    pub fn result(&self) -> u64 {
        self.0.rax
    }

    /// The words of the frame of `handler` to change, for the system call that these registers were in to begin again.
    pub fn restart_from(&self, handler: &Self) -> Option<[(u64, u64); 2]> {
        /// The kernel's private errors for a call that a signal has interrupted.
        const RESTARTS: [i64; 4] = [-512, -513, -514, -516];
        const INSTRUCTION_BYTES: u64 = 2;
        // The context follows the return address.
        let saved = |index| handler.stack() + 8 + offset_of!(ucontext_t, uc_mcontext.gregs) as u64 + 8 * index as u64;
        let user_regs_struct { orig_rax: number, rax: result, rip, .. } = self.0;
        (number as i64 >= 0 && RESTARTS.contains(&(result as i64)))
            .then(|| [(saved(libc::REG_RIP), rip - INSTRUCTION_BYTES), (saved(libc::REG_RAX), number)])
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn counter(&mut self) -> &mut u64 {
        &mut self.0.pc
    }

    pub fn code_addresses(&self) -> [u64; 2] {
        [self.0.pc, self.0.regs[30]]
    }

    pub fn stack(&self) -> u64 {
        self.0.sp
    }

    pub fn arguments(&mut self) -> [&mut u64; 6] {
        let [x0, x1, x2, x3, x4, x5, ..] = &mut self.0.regs;
        [x0, x1, x2, x3, x4, x5]
    }

    pub fn result(&self) -> u64 {
        self.0.regs[0]
    }

    /// The words of the frame of `handler` to change, for the system call that these registers were in to begin again.
    /// The kernel has set them up for that before a stop, and undoes it for a handler.
    pub fn restart_from(&self, handler: &Self) -> Option<[(u64, u64); 2]> {
        let saved = |offset: usize| handler.stack() + (size_of::<libc::siginfo_t>() + offset) as u64;
        Some([
            (saved(offset_of!(ucontext_t, uc_mcontext.pc)), self.0.pc),
            (saved(offset_of!(ucontext_t, uc_mcontext.regs)), self.0.regs[0]),
        ])
    }
}
