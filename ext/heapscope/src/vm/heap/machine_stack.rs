//! Tells which references of a thread or fiber are only words on its machine stack.
//!
//! The GC takes any such word for a reference, though many were left there by calls that have returned. It lists them in
//! one run, so the same words are read here and that run is looked for. If it is not found, nothing is set apart.

use super::edges::Edges;
use super::fibers::Context;
use super::object::Object;
use heapscope_core::heap::Sink;
use heapscope_core::{Result, TryPush};

/// Takes those references out of `references`, and writes their edges. Call it after the other claims.
pub fn claim<S: Sink>(edges: &mut Edges<S>, context: Context, references: &mut Vec<Object>) -> Result<()> {
    for words in context.machine_words() {
        let mut run = Vec::new();
        words.filter_map(|word| edges.slots.object(word)).try_for_each(|object| run.try_push(object))?;
        if remove_runs(references, &run) {
            edges.add_unclaimed(&run, edges.unnamed.machine_stack)?;
        }
    }
    Ok(())
}

/// Gives whether there was one. Some Rubies mark a context twice.
fn remove_runs(references: &mut Vec<Object>, run: &[Object]) -> bool {
    let (before, mut from) = (references.len(), 0);
    while let Some(offset) = references[from..].windows(run.len().max(1)).position(|window| window == run) {
        from += offset;
        references.drain(from..from + run.len());
    }
    references.len() < before
}
