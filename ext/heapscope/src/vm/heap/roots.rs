//! Where the walk starts: the named roots, and the VM's own under names that are the same in every Ruby.

use super::edges::Edges;
use super::finalizers;
use super::layout::Layout;
use super::object::Object;
use super::prepare::{ANY_THREAD, Prepared};
use super::references::each_root;
use heapscope_core::heap::{RootKind, Sink, SlotId};
use heapscope_core::{Result, TryPush, check_memory};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;
use std::ffi::CStr;

const MACHINE_STACK: &CStr = c"machine_context";

pub fn add<S: Sink>(edges: &mut Edges<S>, kind: RootKind, name: &str, value: VALUE) -> Result<()> {
    check_memory()?;
    edges.slots.reach(value).map_or(Ok(()), |slot| edges.sink.root(kind, name, &[slot]))
}

pub fn add_named<S: Sink>(edges: &mut Edges<S>, prepared: &Prepared, values: Object) -> Result<()> {
    for ((kind, name), &value) in prepared.names.iter().zip(values.elements()) {
        add(edges, *kind, name, value)?;
        if *kind == RootKind::Block {
            let receiver = edges.slots.object(value).and_then(|block| Layout::get().receiver(block));
            receiver.map_or(Ok(()), |receiver| add(edges, *kind, "self", receiver))?;
        }
    }
    // A thread that was noted may have ended.
    prepared.notes.into_iter().flatten().try_for_each(|note| {
        let is_new = edges.slots.object(note.thread).is_some_and(|thread| !edges.slots.is_seen(thread));
        if is_new { add(edges, RootKind::Thread, ANY_THREAD, note.thread) } else { Ok(()) }
    })
}

/// What the machine stack points to. Call it before the walk puts addresses of its own there.
pub fn on_machine_stack() -> Result<Vec<VALUE>> {
    let mut values = Vec::new();
    each_root(|category, value| if category == MACHINE_STACK { values.try_push(value) } else { Ok(()) })?;
    Ok(values)
}

/// The GC's roots.
pub fn add_vm<S: Sink>(edges: &mut Edges<S>, on_machine_stack: &[VALUE]) -> Result<()> {
    let mut holders = Vec::new();
    each_root(|category, value| match category.to_bytes() {
        _ if category == MACHINE_STACK => Ok(()),
        b"global_symbols" => add(edges, RootKind::Vm, "symbols", value),
        name => {
            if cfg!(ruby_lt_4_0) && name == b"vm" {
                edges.slots.object(value).filter(is_hidden).map_or(Ok(()), |holder| holders.try_push(holder))?;
            }
            add(edges, RootKind::Vm, &category.to_string_lossy(), value)
        }
    })?;
    symbol_tables(&holders)?.iter().try_for_each(|table| add(edges, RootKind::Vm, "symbols", table.value()))?;
    on_machine_stack.iter().try_for_each(|&value| add(edges, RootKind::CallerStack, "machine_context", value))
}

/// Call it when all else has been reached.
pub fn add_finalizers<S: Sink>(edges: &mut Edges<S>) -> Result<()> {
    let mut from = SlotId(0);
    while let Some(list) = finalizers::first_list(edges.slots.unseen(from))? {
        let Some(slot) = edges.slots.reach(list.value()) else { break };
        edges.sink.root(RootKind::Vm, "finalizers", &[slot])?;
        from = slot;
    }
    Ok(())
}

fn is_hidden(object: &Object) -> bool {
    object.class_value() == 0 && matches!(object.ty(), RUBY_T_ARRAY | RUBY_T_DATA)
}

/// Ruby 3 lists its symbol tables among all the objects that C code has pinned: a Hash, then an Array of Arrays.
fn symbol_tables(holders: &[Object]) -> Result<Vec<Object>> {
    // The first chunk has a name and a Symbol for each operator, under its character code.
    let plus = rb_sys::ID2SYM(b'+'.into());
    let is_table = |table: Object| {
        table.element(0).is_some_and(|chunk| chunk.elements().get(usize::from(b'+') * 2 + 1) == Some(&plus))
    };

    let mut pinned = Vec::new();
    for holder in holders {
        holder.references(&mut pinned)?;
    }
    // The list of pinned objects may be a list of lists.
    for index in 0..pinned.len() {
        let holder = pinned[index];
        if is_hidden(&holder) && !is_table(holder) {
            holder.references(&mut pinned)?;
        }
    }
    let tables = pinned.windows(2).find(|pair| pair[0].ty() == RUBY_T_HASH && is_table(pair[1]));
    Ok(tables.map_or(Vec::new(), <[Object]>::to_vec))
}
