//! A dump does not say how one object refers to another. This tells what it can from the two ends.

use super::form::{Form, Role};
use super::records::Records;
use crate::heap::{Class, EdgeKind, Kind, Label};

/// A record and its form.
type End<'a> = (u32, &'a Form);

#[inline]
pub(super) fn of_edge(records: &Records, (from, owner): End, (to, target): End) -> EdgeKind {
    match (owner.kind, target.kind) {
        _ if target.role == Role::Fields || owner.role == Role::SharedArray => EdgeKind::Internal,
        (Kind::Hash, Kind::Block) if is_default(records, (from, owner), to) => EdgeKind::Internal,
        (Kind::Array | Kind::Hash, _) => EdgeKind::Element,
        (Kind::Thread | Kind::Fiber, _) => EdgeKind::Stack,
        (Kind::Block | Kind::Scope, Kind::Scope) => EdgeKind::Binding,
        (Kind::Native, Kind::Scope) if owner.role == Role::Binding => EdgeKind::Binding,
        (Kind::Native, _) if owner.role == Role::Set => EdgeKind::Element,
        (Kind::Module, _) if target.role == Role::MethodEntry && defines(records, from, to) => EdgeKind::Method,
        (_, Kind::Code | Kind::Cache) => EdgeKind::Internal,
        (Kind::Module, Kind::Module) if is_superclass(records, from, to) => EdgeKind::Internal,
        // Besides its code, a block refers only to its `self`.
        (Kind::Block, _) => EdgeKind::Receiver,
        (Kind::Object | Kind::Module | Kind::Scope, _) => EdgeKind::Unnamed,
        _ => EdgeKind::Internal,
    }
}

/// Where the target only stores the owner's references, what kind those are.
#[inline]
pub(super) fn of_stored(records: &Records, (from, owner): End, (to, target): End) -> Option<EdgeKind> {
    if target.role == Role::Fields {
        return Some(EdgeKind::Unnamed);
    }
    // The dump does not say which elements a slice has, so only an Array with most of them counts as having them.
    let has_most = || records.all[from as usize].length as usize >= records.references(to).len() / 2;
    (owner.role == Role::SharedArray && target.kind == Kind::Array && has_most()).then_some(EdgeKind::Element)
}

/// The one name that a dump gives away: `A` refers to `A::B` by its constant `B`.
#[inline]
pub(super) fn constant<'a>(records: &'a Records, (from, owner): End, (to, target): End) -> Option<&'a str> {
    if owner.kind != Kind::Module || target.kind != Kind::Module {
        return None;
    }
    let name = records.module_name(to)?;
    let (namespace, last) = name.rsplit_once("::").unwrap_or(("Object", name));
    (records.module_name(from)? == namespace).then_some(last)
}

/// Where YJIT's references start among a record's.
#[inline]
pub(super) fn jit_start(records: &Records, (from, owner): End) -> usize {
    if owner.kind != Kind::Code || owner.hidden_name != Class::ISEQ {
        return usize::MAX;
    }
    let may_name_file = |to| records.form(to).is_none_or(|form| matches!(form.kind, Kind::String | Kind::Array));
    Label::jit_start(from, records.references(from), may_name_file)
}

fn is_default(records: &Records, (hash, form): End, to: u32) -> bool {
    form.role == Role::HashWithDefault && records.references(hash).last() == Some(&to)
}

/// A class also refers to the inherited methods that it has cached.
fn defines(records: &Records, module: u32, entry: u32) -> bool {
    records.all[entry as usize].class == module || records.references(entry).iter().take(8).any(|&to| to == module)
}

fn is_superclass(records: &Records, class: u32, other: u32) -> bool {
    records.modules.get(&class).is_some_and(|class| class.superclass == other)
}
