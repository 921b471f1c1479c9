//! The module functions of `Native` that write stacks of names for flame graph viewers.

use heapscope_core::format::Stacks;
use magnus::{Error, Object, RModule};

/// Each stack's names, and its weight.
type Rows = Vec<(Vec<String>, u64)>;

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("folded", function!(|rows: Rows| Stacks::of_names(&rows, false).to_folded(), 1))?;
    native.define_singleton_method("speedscope", function!(speedscope, 2))
}

fn speedscope(rows: Rows, in_bytes: bool) -> String {
    Stacks::of_names(&rows, in_bytes).to_speedscope()
}
