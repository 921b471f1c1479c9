//! Samples `malloc` by patching the import tables of the loaded libraries. See `docs/vm.md`.
//! It may use `alloc`, `heap`, `process` and `base`.

mod bounded_wait;
mod calls;
mod filter;
#[cfg(target_arch = "x86_64")]
mod frame_rules;
mod gate;
mod hooks;
mod hunt;
mod importers;
mod imports;
mod lazy_imports;
mod loaded;
mod loader_lock;
mod lookout;
mod missed_frees;
mod patch;
mod peak;
mod peak_slots;
mod peak_state;
mod stack;
mod stack_space;
mod swap;
mod tally;
mod tally_slots;
mod thread;
mod unwind;
mod watch;
mod watches;
mod whole_run;

pub use hunt::MallocSampler;
pub use importers::may_have_importer;
pub use peak::PeakSampler;
pub use tally::Tally;
