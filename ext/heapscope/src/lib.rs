//! The native extension: `vm` reads the Ruby VM, and `binding` gives the results to Ruby.

#[forbid(unsafe_code)]
mod binding;
mod vm;

#[magnus::init]
fn init(ruby: &magnus::Ruby) -> Result<(), magnus::Error> {
    binding::define(ruby)
}
