//! The native extension: `vm` reads the Ruby VM, and `binding` gives the results to Ruby.

#[forbid(unsafe_code)]
mod binding;
mod vm;

#[magnus::init]
fn init(ruby: &magnus::Ruby) -> Result<(), magnus::Error> {
    heapscope_core::start_threads_within(|start| {
        _ = vm::start_thread(|| {
            start();
            Ok(())
        })
    });
    vm::keep_gem_module(ruby)?;
    vm::identify_gc(ruby)?;
    vm::gc_stat(ruby)?; // Its first call allocates, which no measurement should see.
    vm::watch_compaction(ruby)?;
    vm::trace::watch_collections(ruby)?;
    vm::trace::note_loader();
    vm::init_capture(ruby)?;
    binding::define(ruby)
}

/// The entry in a process that is attached to.
///
/// # Safety
/// Only the stub of `vm::attach` may call it.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[unsafe(no_mangle)]
unsafe extern "C" fn heapscope_attached(mailbox: *mut std::ffi::c_void) -> rb_sys::VALUE {
    // SAFETY: the caller's promise.
    unsafe { vm::attach::arrive(mailbox, init) }
}
