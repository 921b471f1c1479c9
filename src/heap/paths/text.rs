//! Writes paths much as Ruby code would reach them.

use super::table::NameId;
use super::{PathId, PathTable, Step, Via};
use crate::heap::{Class, EdgeKind, Kind, RootKind};

/// Collections that keep their entries in a Hash of their own. People know the outer object.
const WRAPPERS: &[(&str, &str)] = &[("Set", "@hash"), ("Concurrent::Map", "@backend")];

impl PathTable {
    /// For example `TENANTS[*].@audit_trail`.
    pub fn text(&self, path: PathId) -> String {
        self.write(path, |step| step.shown)
    }

    /// The text with every generated name folded, so that it is the same in any process.
    pub fn stable_text(&self, path: PathId) -> String {
        self.write(path, |step| step.name)
    }

    /// The last step adds nothing to the text, so people know this path by its parent's.
    pub fn is_silent(&self, path: PathId) -> bool {
        self.fragment(path, self.name(path)).is_empty()
    }

    /// The nearest path, from this one up, that is not silent.
    pub fn visible(&self, path: PathId) -> PathId {
        self.ancestry(path).find(|&path| !self.is_silent(path)).unwrap_or(path)
    }

    fn write(&self, path: PathId, name: fn(&Step) -> NameId) -> String {
        let fragment = |path| self.fragment(path, &self.names[name(self.step(path)).index()]);
        let fragments: Vec<_> = self.ancestry(path).map(fragment).collect();
        join(fragments.iter().rev().map(String::as_str))
    }

    fn fragment(&self, path: PathId, name: &str) -> String {
        fragment(self.step(path).via, name, self.parent(path).map(|owner| self.class(owner)), self.class(path))
    }
}

pub(super) fn join<'a>(fragments: impl Iterator<Item = &'a str>) -> String {
    let text: String = fragments.collect();
    text.strip_prefix("Object::").map(String::from).unwrap_or(text)
}

/// What one step adds to a path's text.
pub(super) fn fragment(via: Via, name: &str, owner: Option<&Class>, class: &Class) -> String {
    match (via, owner) {
        (Via::Edge(kind), Some(owner)) => edge_fragment(kind, name, owner, class),
        (Via::Root(RootKind::CallerStack), _) => "<machine stack>".into(),
        (Via::Root(RootKind::Vm), _) => match name {
            "end_proc" => "at_exit".into(),
            "finalizers" => "ObjectSpace.define_finalizer".into(),
            "symbols" => "Symbol.all_symbols".into(),
            _ => format!("<VM {name}>"),
        },
        _ => name.into(),
    }
}

fn edge_fragment(kind: EdgeKind, name: &str, owner: &Class, class: &Class) -> String {
    match kind {
        EdgeKind::Constant => format!("::{name}"),
        EdgeKind::Ivar if WRAPPERS.contains(&(&owner.name, name)) => String::new(),
        EdgeKind::Local if owner.kind.has_stack() => format!(".<stack>.{name}"),
        EdgeKind::Ivar | EdgeKind::ClassVariable | EdgeKind::Member | EdgeKind::Local => format!(".{name}"),
        EdgeKind::FiberLocal => format!("[:{name}]"),
        EdgeKind::FiberStorage => format!(".storage[:{name}]"),
        EdgeKind::ThreadVariable => format!(".thread_variable_get(:{name})"),
        EdgeKind::Element => "[*]".into(),
        EdgeKind::Key => ".keys[*]".into(),
        EdgeKind::Binding if owner.kind == Kind::Scope || owner.name == "Binding" => String::new(),
        EdgeKind::Binding => ".binding".into(),
        EdgeKind::Receiver => ".self".into(),
        EdgeKind::Method => ".instance_methods[*]".into(),
        EdgeKind::Class if owner.kind == Kind::Module => ".singleton_class".into(),
        EdgeKind::Class => ".class".into(),
        EdgeKind::Stack if class.kind == Kind::Fiber => String::new(),
        EdgeKind::Stack => ".<stack>".into(),
        EdgeKind::Internal | EdgeKind::Unnamed if owner.is_hidden() || class.is_hidden() => String::new(),
        EdgeKind::Internal | EdgeKind::Unnamed => format!(".<{}>", class.name),
    }
}
