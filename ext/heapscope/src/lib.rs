//! The native extension: `vm` reads the Ruby VM, and `binding` gives the results to Ruby.

#[forbid(unsafe_code)]
mod binding;
mod vm;

#[magnus::init]
fn init(ruby: &magnus::Ruby) -> Result<(), magnus::Error> {
    vm::identify_gc(ruby)?;
    vm::gc_stat(ruby)?; // Its first call allocates, which no measurement should see.
    vm::watch_compaction(ruby)?;
    vm::init_capture(ruby)?;
    binding::define(ruby)
}
