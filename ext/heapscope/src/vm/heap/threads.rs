//! The edges of threads and fibers.
//!
//! A thread takes over the references of the fiber that it is running. The VM hangs them on a Fiber object only once
//! Ruby code has asked for one, and a path should not depend on that.

use super::edges::{Edges, Held};
use super::fibers::Context;
use super::layout::Layout;
use super::machine_stack;
use super::object::{Object, symbol_name};
use super::probe::word;
use heapscope_core::Result;
use heapscope_core::heap::{EdgeKind, Sink};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::RUBY_T_HASH;

/// A capture leaves the caller's own frames unnamed, so that they are the last answer to who holds an object.
pub fn claim_thread<S: Sink>(
    edges: &mut Edges<S>,
    thread: Object,
    names_frames: bool,
    references: &mut Vec<Object>,
) -> Result<Held> {
    let layout = Layout::get();
    let mut held = Held::default();
    if let Some(variables) = thread.hidden_field(layout.variables_field)? {
        claim_table(edges, EdgeKind::ThreadVariable, variables, &mut held)?;
    }
    let Some(context) = layout.fibers.and_then(|fibers| fibers.running_in(thread)) else { return Ok(held) };
    if let Some(fiber) = edges.slots.object(context.fiber()) {
        edges.claim(edges.unnamed.internal, fiber.value())?;
        edges.cover(fiber.class_value())?;
        fiber.variables().each(|_, value| edges.cover(value))?;
        fiber.references(references)?;
    }
    claim_context(edges, context, &mut held)?;
    if names_frames {
        claim_frames(edges, context)?;
        machine_stack::claim(edges, context, references)?;
    }
    Ok(held)
}

pub fn claim_fiber<S: Sink>(edges: &mut Edges<S>, fiber: Object, references: &mut Vec<Object>) -> Result<Held> {
    let mut held = Held::default();
    match Layout::get().fibers.and_then(|fibers| fibers.context_of(fiber)) {
        Some(context) if context.is_running() => {
            let fibers = Layout::get().fibers;
            let runs_it = |thread| {
                fibers
                    .and_then(|fibers| fibers.running_in(thread))
                    .is_some_and(|running| running.fiber() == fiber.value())
            };
            references.retain(|&reference| runs_it(reference));
        }
        Some(context) => {
            claim_context(edges, context, &mut held)?;
            claim_frames(edges, context)?;
            machine_stack::claim(edges, context, references)?;
        }
        None => {}
    }
    Ok(held)
}

fn claim_context<S: Sink>(edges: &mut Edges<S>, context: Context, held: &mut Held) -> Result<()> {
    for (name, value) in context.fiber_locals() {
        held.length += 1;
        edges.claim_named(EdgeKind::FiberLocal, name, value)?;
    }
    let storage = context.storage().and_then(|storage| edges.slots.object(storage));
    storage.map_or(Ok(()), |storage| claim_table(edges, EdgeKind::FiberStorage, storage, held))
}

/// Treats a Hash from Symbols to values as part of its owner.
fn claim_table<S: Sink>(edges: &mut Edges<S>, kind: EdgeKind, table: Object, held: &mut Held) -> Result<()> {
    if table.ty() != RUBY_T_HASH {
        return Ok(());
    }
    held.table_bytes += table.bytes();
    edges.cover(table.value())?;
    table.each_entry(|key, value| {
        held.length += 1;
        // SAFETY: the Hash keeps its keys alive.
        let label = unsafe { symbol_name(key) }.map_or(Ok(edges.unnamed.element), |name| edges.named(kind, name))?;
        edges.claim(label, value)?;
        edges.claim(edges.unnamed.internal, key)
    })
}

fn claim_frames<S: Sink>(edges: &mut Edges<S>, context: Context) -> Result<()> {
    let Some(scopes) = Layout::get().scopes else { return Ok(()) };
    let stack = context.stack();
    for frame in context.frames() {
        let code = edges.slots.object(frame.code).filter(|code| code.imemo_name() == Some(c"iseq"));
        if stack.contains(&frame.environment) {
            // SAFETY: both addresses lie in the stack.
            for (name, value) in unsafe { scopes.locals(code, stack.start, frame.environment) } {
                edges.claim_named(EdgeKind::Local, name, value)?;
            }
        } else if code.is_some() {
            // SAFETY: a block has moved the frame's variables to a scope, which the next word points to.
            edges.claim(edges.unnamed.binding, unsafe { word(frame.environment, 1) } as VALUE)?;
        }
    }
    Ok(())
}
