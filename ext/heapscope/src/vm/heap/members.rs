//! The edges of a Struct or Data.

use super::edges::Edges;
use super::layout::Layout;
use super::memo::Memo;
use super::object::{Object, symbol_name};
use heapscope_core::Result;
use heapscope_core::heap::{EdgeKind, LabelId, Sink};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::RUBY_T_STRUCT;

/// The labels of each class's members.
#[derive(Default)]
pub struct Members(Memo<VALUE, Vec<LabelId>>);

impl Members {
    /// Writes them with `write`. False, with none written, for any other object and if their names are not known.
    #[inline]
    pub fn write<S: Sink>(
        &mut self,
        edges: &mut Edges<S>,
        object: Object,
        write: impl Fn(&mut Edges<S>, LabelId, VALUE) -> Result<()>,
    ) -> Result<bool> {
        if object.ty() != RUBY_T_STRUCT {
            return Ok(false);
        }
        let class = object.class_value();
        let labels = match self.0.get(&class) {
            Some(labels) => labels,
            None => self.0.insert(class, labels(edges, object)?)?,
        };
        let members = object.members();
        if members.len() != labels.len() {
            return Ok(false);
        }
        labels.iter().zip(members).try_for_each(|(&label, value)| write(edges, label, value)).map(|()| true)
    }
}

/// `rb_struct_members` can raise, and writes to a subclass, so this looks for the list itself.
fn labels<S: Sink>(edges: &mut Edges<S>, object: Object) -> Result<Vec<LabelId>> {
    for class in object.real_class().into_iter().flat_map(Object::lineage) {
        if let Some(members) = class.hidden_field(Layout::get().members_field)? {
            // SAFETY: the Array keeps its Symbols alive.
            let names = members.elements().iter().map(|&member| unsafe { symbol_name(member) });
            let internal = edges.unnamed.internal;
            return names
                .map(|name| name.map_or(Ok(internal), |name| edges.sink.label(EdgeKind::Member, &name)))
                .collect();
        }
    }
    Ok(Vec::new())
}
