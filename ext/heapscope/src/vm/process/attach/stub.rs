//! The machine code that is copied into the process, where Ruby runs it as a postponed job:
//!
//! ```text
//! return unless is_wanted
//! rb_protect, noting a jump: rb_thread_create do
//!   unless entry
//!     file = memfd_create("heapscope"); write(file, binary)
//!     entry = dlsym(dlopen(path of file), "heapscope_attached"), or note the failure
//!     close(file)
//!   entry(mailbox) if entry
//! ```
//!
//! So the process needs no file of the gem's, and no folder that it may write to. The dynamic loader knows a library
//! by its path, so that is one which no other tool would use.

use super::layout::{MAGIC, MAILBOX, Mailbox, PAYLOAD, TEXT_BYTES};
use std::arch::global_asm;
use std::mem::offset_of;

const fn function(index: usize) -> usize {
    offset_of!(Mailbox, functions) + 8 * index
}

macro_rules! stub {
    ($($line:literal,)*) => {
        global_asm!(
            ".pushsection .rodata.heapscope_stub,\"a\"",
            ".balign 8",
            ".globl heapscope_stub, heapscope_stub_end",
            ".hidden heapscope_stub, heapscope_stub_end",
            "heapscope_stub:",
            ".Lstart:",
            $($line,)*
            ".Lname: .asciz \"heapscope\"",
            ".Lentry: .asciz \"heapscope_attached\"",
            ".Lpath: .asciz \"/proc/self/fd/../fd/%d\"",
            ".Lerrno: .asciz \"its code cannot be put in memory there: %m\"",
            ".Ltext: .asciz \"heapscope's extension does not load there: %s\"",
            ".balign 8",
            "heapscope_stub_end:",
            ".popsection",
            mailbox = const MAILBOX - MAGIC.len(),
            payload = const PAYLOAD - MAILBOX,
            text_bytes = const TEXT_BYTES,
            is_wanted = const offset_of!(Mailbox, is_wanted),
            failure = const offset_of!(Mailbox, failure),
            entry = const offset_of!(Mailbox, entry),
            binary_bytes = const offset_of!(Mailbox, binary_bytes),
            path = const offset_of!(Mailbox, path),
            memfd_create = const function(0),
            write = const function(1),
            snprintf = const function(2),
            dlopen = const function(3),
            dlsym = const function(4),
            dlerror = const function(5),
            close = const function(6),
            protect = const function(7),
            thread_create = const function(8),
            jump = const offset_of!(Mailbox, jump),
            cloexec = const libc::MFD_CLOEXEC,
            now = const libc::RTLD_NOW,
        );
    };
}

// rbx is the mailbox, and r12 the file.
#[cfg(target_arch = "x86_64")]
stub!(
    "endbr64",
    "lea rax, [rip + .Lstart + {mailbox}]",
    "cmp qword ptr [rax + {is_wanted}], 0; je .Lreturn",
    "mov rdi, [rax + {thread_create}]; lea rsi, [rip + .Lthread]; lea rdx, [rax + {jump}]; jmp [rax + {protect}]",
    ".Lthread: endbr64",
    "push rbx; push r12; push rax",
    "lea rbx, [rip + .Lstart + {mailbox}]",
    "cmp qword ptr [rbx + {entry}], 0; jne .Lenter",
    "lea rdi, [rip + .Lname]; mov esi, {cloexec}; call [rbx + {memfd_create}]",
    "mov r12d, eax; test eax, eax; js .Lrefused",
    "mov edi, eax; lea rsi, [rbx + {payload}]; mov rdx, [rbx + {binary_bytes}]; call [rbx + {write}]",
    "cmp rax, [rbx + {binary_bytes}]; jne .Lrefused",
    "lea rdi, [rbx + {path}]; mov esi, {text_bytes}; lea rdx, [rip + .Lpath]; mov ecx, r12d",
    "xor eax, eax; call [rbx + {snprintf}]",
    "lea rdi, [rbx + {path}]; mov esi, {now}; call [rbx + {dlopen}]",
    "test rax, rax; jz .Lunloaded",
    "mov rdi, rax; lea rsi, [rip + .Lentry]; call [rbx + {dlsym}]",
    "mov [rbx + {entry}], rax; test rax, rax; jnz .Lclose",
    ".Lunloaded: call [rbx + {dlerror}]",
    "mov rcx, rax; lea rdx, [rip + .Ltext]; jmp .Lexplain",
    ".Lrefused: lea rdx, [rip + .Lerrno]",
    ".Lexplain: lea rdi, [rbx + {failure}]; mov esi, {text_bytes}; xor eax, eax; call [rbx + {snprintf}]",
    ".Lclose: mov edi, r12d; call [rbx + {close}]",
    ".Lenter: mov rax, [rbx + {entry}]",
    "mov rdi, rbx; pop rcx; pop r12; pop rbx",
    "test rax, rax; jz .Lreturn",
    "jmp rax",
    ".Lreturn: ret",
);

// x19 is the mailbox, and w20 the file.
#[cfg(target_arch = "aarch64")]
stub!(
    "adr x2, .Lstart; mov x16, #{mailbox}; add x2, x2, x16",
    "ldr x16, [x2, #{is_wanted}]; cbz x16, .Lreturn",
    "ldr x0, [x2, #{thread_create}]; adr x1, .Lthread; ldr x16, [x2, #{protect}]; add x2, x2, #{jump}; br x16",
    ".Lthread: stp x29, x30, [sp, #-32]!; mov x29, sp; stp x19, x20, [sp, #16]",
    "adr x19, .Lstart; mov x16, #{mailbox}; add x19, x19, x16",
    "ldr x16, [x19, #{entry}]; cbnz x16, .Lleave",
    "adr x0, .Lname; mov w1, #{cloexec}; ldr x16, [x19, #{memfd_create}]; blr x16",
    "mov w20, w0; tbnz w0, #31, .Lrefused",
    "add x1, x19, #{payload}; ldr x2, [x19, #{binary_bytes}]; ldr x16, [x19, #{write}]; blr x16",
    "ldr x1, [x19, #{binary_bytes}]; cmp x0, x1; b.ne .Lrefused",
    "add x0, x19, #{path}; mov x1, #{text_bytes}; adr x2, .Lpath; mov w3, w20",
    "ldr x16, [x19, #{snprintf}]; blr x16",
    "add x0, x19, #{path}; mov w1, #{now}; ldr x16, [x19, #{dlopen}]; blr x16",
    "cbz x0, .Lunloaded",
    "adr x1, .Lentry; ldr x16, [x19, #{dlsym}]; blr x16",
    "str x0, [x19, #{entry}]; cbnz x0, .Lclose",
    ".Lunloaded: ldr x16, [x19, #{dlerror}]; blr x16",
    "mov x3, x0; adr x2, .Ltext; b .Lexplain",
    ".Lrefused: adr x2, .Lerrno",
    ".Lexplain: add x0, x19, #{failure}; mov x1, #{text_bytes}; ldr x16, [x19, #{snprintf}]; blr x16",
    ".Lclose: mov w0, w20; ldr x16, [x19, #{close}]; blr x16",
    "ldr x16, [x19, #{entry}]",
    ".Lleave: mov x0, x19; ldp x19, x20, [sp, #16]; ldp x29, x30, [sp], #32",
    "cbz x16, .Lreturn",
    "br x16",
    ".Lreturn: mov x0, #0; ret",
);

unsafe extern "C" {
    static heapscope_stub: u8;
    static heapscope_stub_end: u8;
}

/// It must be put just after [`MAGIC`]. Its length is a whole number of words.
pub fn code() -> &'static [u8] {
    let (start, end) = (&raw const heapscope_stub, &raw const heapscope_stub_end);
    // SAFETY: the two labels enclose bytes that never change.
    unsafe { std::slice::from_raw_parts(start, end as usize - start as usize) }
}
