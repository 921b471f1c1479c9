//! The memory that the first attach maps in a process, and that every later one finds again. It is never unmapped,
//! because a job that was given up on may still run.
//!
//! | offset | what is there |
//! |---|---|
//! | 0 | [`MAGIC`], and then the stub |
//! | [`MAILBOX`] | a [`Mailbox`] |
//! | [`PAYLOAD`] | the extension and then the sources, until they are loaded |

/// Commands of any version share this memory, so a change to the layout needs another number.
pub const MAGIC: &[u8; 16] = b"heapscope load 1";
/// Each part starts a page, whatever the size of pages.
pub const MAILBOX: usize = 64 << 10;
pub const PAYLOAD: usize = 2 * MAILBOX;

/// The functions that the stub calls, in the order of [`Mailbox::functions`].
pub const FUNCTIONS: [&str; 9] =
    ["memfd_create", "write", "snprintf", "dlopen", "dlsym", "dlerror", "close", "rb_protect", "rb_thread_create"];
pub const TEXT_BYTES: usize = 256;

/// What the command, the stub and the guest tell each other.
#[repr(C)]
pub struct Mailbox {
    /// 1 while a command waits. The guest makes it 0 as it begins.
    pub is_wanted: u64,
    /// The command's end of the newest socket: its inode in the upper half, and its number in the lower.
    pub offer: u64,
    /// Why there is no offer, as a C string.
    pub failure: [u8; TEXT_BYTES],
    /// What `rb_protect` said of the start of the thread, which is 0 if it went well.
    pub jump: u64,
    /// The guest's entry, once the extension is loaded.
    pub entry: u64,
    /// Ruby's handler of signals, once a command has found it.
    pub signal_handler: u64,
    pub binary_bytes: u64,
    pub source_bytes: u64,
    pub functions: [u64; FUNCTIONS.len()],
    /// Room for the kernel's `sigaction`, which starts with the handler.
    pub action: [u64; 4],
    /// Room for the path of the extension.
    pub path: [u8; TEXT_BYTES],
}
