//! Where the walk starts: the named roots, and the VM's own under names that are the same in every Ruby.

use super::edges::Edges;
use super::layout::Layout;
use super::object::Object;
use super::prepare::Prepared;
use super::references::each_root;
use heapscope_core::heap::RootKind;
use heapscope_core::{Result, TryPush, check_memory};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;

pub fn add(edges: &mut Edges, kind: RootKind, name: &str, value: VALUE) -> Result<()> {
    check_memory()?;
    edges.slots.node(value).map_or(Ok(()), |node| edges.builder.root(kind, name, &[node]))
}

pub fn add_named(edges: &mut Edges, prepared: &Prepared, values: Object) -> Result<()> {
    for ((kind, name), &value) in prepared.names.iter().zip(values.elements()) {
        add(edges, *kind, name, value)?;
        if *kind == RootKind::Block {
            let receiver = edges.slots.object(value).and_then(|block| Layout::get().receiver(block));
            receiver.map_or(Ok(()), |receiver| add(edges, *kind, "self", receiver))?;
        }
    }
    Ok(())
}

/// The GC's roots. They are listed before the walk puts addresses of its own on the stack.
pub struct VmRoots(Vec<(String, Vec<VALUE>)>);

impl VmRoots {
    pub fn list() -> Result<Self> {
        let mut categories: Vec<(String, Vec<VALUE>)> = Vec::new();
        each_root(|category, value| match categories.last_mut() {
            Some((name, values)) if name.as_bytes() == category.to_bytes() => values.try_push(value),
            _ => categories.try_push((category.to_string_lossy().into(), vec![value])),
        })?;
        Ok(Self(categories))
    }

    pub fn add_to(self, edges: &mut Edges) -> Result<()> {
        for (category, values) in &self.0 {
            let (kind, name) = match category.as_str() {
                "machine_context" => (RootKind::CallerStack, "machine_context"),
                "global_symbols" => (RootKind::Vm, "symbols"),
                other => (RootKind::Vm, other),
            };
            values.iter().try_for_each(|&value| add(edges, kind, name, value))?;
            if cfg!(ruby_lt_4_0) && name == "vm" {
                let holders = values.iter().filter_map(|&value| edges.slots.object(value));
                for table in symbol_tables(holders)? {
                    add(edges, RootKind::Vm, "symbols", table.value())?;
                }
            }
        }
        Ok(())
    }
}

/// Ruby 3 lists its symbol tables among all the objects that C code has pinned: a Hash, then an Array of Arrays.
fn symbol_tables(holders: impl Iterator<Item = Object>) -> Result<Vec<Object>> {
    let is_hidden = |object: &Object| object.class_value() == 0 && matches!(object.ty(), RUBY_T_ARRAY | RUBY_T_DATA);
    // The first chunk has a name and a Symbol for each operator, under its character code.
    let plus = rb_sys::ID2SYM(b'+'.into());
    let is_table = |table: Object| {
        table.element(0).is_some_and(|chunk| chunk.elements().get(usize::from(b'+') * 2 + 1) == Some(&plus))
    };

    let mut pinned = Vec::new();
    for holder in holders.filter(is_hidden) {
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
