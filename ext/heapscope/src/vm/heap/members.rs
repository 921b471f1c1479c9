//! The edges of a Struct or Data.

use super::edges::Edges;
use super::layout::Layout;
use super::object::{Object, symbol_name};
use heapscope_core::Result;
use heapscope_core::heap::{EdgeKind, LabelId};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::RUBY_T_STRUCT;
use rustc_hash::FxHashMap;

/// The labels of each class's members.
#[derive(Default)]
pub struct Members(FxHashMap<VALUE, Vec<LabelId>>);

impl Members {
    pub fn claim(&mut self, edges: &mut Edges, object: Object) -> Result<()> {
        if object.ty() != RUBY_T_STRUCT {
            return Ok(());
        }
        let class = object.class_value();
        if !self.0.contains_key(&class) {
            self.0.try_reserve(1)?;
            self.0.insert(class, labels(edges, object)?);
        }
        self.0[&class].iter().zip(object.members()).try_for_each(|(&label, value)| edges.claim(label, value))
    }
}

/// `rb_struct_members` can raise, and writes to a subclass, so this looks for the list itself.
fn labels(edges: &mut Edges, object: Object) -> Result<Vec<LabelId>> {
    for class in object.real_class().into_iter().flat_map(Object::lineage) {
        if let Some(members) = class.hidden_field(Layout::get().members_field)? {
            // SAFETY: the Array keeps its Symbols alive.
            let names = members.elements().iter().map(|&member| unsafe { symbol_name(member) });
            let internal = edges.unnamed.internal;
            return Ok(names
                .map(|name| name.map_or(internal, |name| edges.builder.label(EdgeKind::Member, &name)))
                .collect());
        }
    }
    Ok(Vec::new())
}
