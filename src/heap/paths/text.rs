//! Writes paths much as Ruby code would reach them.

use super::table::NameId;
use super::{PathId, PathTable, Step, Via, vm_roots};
use crate::heap::{Class, EdgeKind, Kind, Label, Root, RootKind};

/// Collections that keep their entries in a Hash of their own. People know the outer object.
const WRAPPERS: &[(&str, &str)] = &[("Set", "@hash"), ("Concurrent::Map", "@backend")];
/// After 8.1, Rails keeps a `class_attribute` in a variable whose name starts with this.
const ATTRIBUTE_VARIABLE: &str = "@__class_attr_";
/// Up to 8.1, its reader is a block that captured the value. These edges lead from the class to the value.
const TO_ATTRIBUTE: [EdgeKind; 5] =
    [EdgeKind::Class, EdgeKind::Method, EdgeKind::Internal, EdgeKind::Binding, EdgeKind::Member];

/// One step of a path or a route.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub via: Via,
    pub name: &'a str,
    pub owner: Option<&'a Class>,
    pub class: &'a Class,
}

impl PathTable {
    /// For example `TENANTS[*].@audit_trail`.
    pub fn text(&self, path: PathId) -> String {
        write(&self.parts(path, |step| step.shown))
    }

    /// The text with every generated name folded, so that it is the same in any process.
    pub fn stable_text(&self, path: PathId) -> String {
        write(&self.parts(path, |step| step.name))
    }

    /// The text and the stable text of the path with one more step.
    pub(crate) fn texts_through(&self, path: PathId, label: &Label, class: &Class) -> [String; 2] {
        let last = Part { via: Via::Edge(label.kind), name: label.shown(), owner: Some(self.class(path)), class };
        [self.parts(path, |step| step.shown), self.parts(path, |step| step.name)]
            .map(|parts| write(&[&parts[..], &[last]].concat()))
    }

    /// The last step adds nothing to the text, so people know this path by its parent's.
    pub fn is_silent(&self, path: PathId) -> bool {
        let part = |path| self.part(path, |step| step.shown);
        self.parent(path)
            .map_or_else(|| fragment(&[part(path)], 0), |it| fragment(&[part(it), part(path)], 1))
            .is_empty()
    }

    /// The nearest path, from this one up, that is not silent.
    pub fn visible(&self, path: PathId) -> PathId {
        self.ancestry(path).find(|&path| !self.is_silent(path)).unwrap_or(path)
    }

    /// From the root down.
    pub(super) fn parts(&self, path: PathId, name: fn(&Step) -> NameId) -> Vec<Part<'_>> {
        let mut parts: Vec<_> = self.ancestry(path).map(|path| self.part(path, name)).collect();
        parts.reverse();
        parts
    }

    fn part(&self, path: PathId, name: fn(&Step) -> NameId) -> Part<'_> {
        let step = self.step(path);
        let owner = step.parent.map(|owner| self.class(owner));
        Part { via: step.via, name: &self.names[name(step).index()], owner, class: self.class(path) }
    }
}

pub(crate) fn root_text(root: &Root, class: &Class) -> String {
    write(&[Part { via: Via::Root(root.kind), name: &root.name, owner: None, class }])
}

/// A reference's step by itself, whatever is at its ends: `QUOTES`, `@items`, `[*]`, `<internal>`.
pub(crate) fn label_text(label: &Label) -> String {
    let name = match label.kind {
        EdgeKind::Unnamed => "variable",
        _ if label.is_jit() => "JIT code",
        _ => "internal",
    };
    let end = Class { name: name.into(), kind: Kind::Object };
    edge_fragment(label.kind, label.shown(), &end, &end).trim_start_matches(['.', ':']).into()
}

fn write(parts: &[Part]) -> String {
    join((0..parts.len()).map(|index| fragment(parts, index)))
}

pub(super) fn join(fragments: impl Iterator<Item = impl AsRef<str>>) -> String {
    let text = fragments.fold(String::new(), |text, fragment| text + fragment.as_ref());
    text.strip_prefix("Object::").map(String::from).unwrap_or(text)
}

/// What the step at `index` adds to the text.
pub(super) fn fragment(parts: &[Part], index: usize) -> String {
    idiom(parts, index).unwrap_or_else(|| parts[index].literal())
}

/// The user's words for a step that is part of how Rails or the VM implements something.
fn idiom(parts: &[Part], index: usize) -> Option<String> {
    let part = parts[index];
    let kind = match part.via {
        Via::Root(RootKind::Vm) => return vm_roots::text(part.name).map(String::from),
        Via::Root(_) => return None,
        Via::Edge(kind) => kind,
    };
    let owner = part.owner?.name.as_str();
    let text = match kind {
        EdgeKind::Member if is_attribute(parts, index) => return Some(format!(".{}", part.name)),
        EdgeKind::Ivar => return part.name.strip_prefix(ATTRIBUTE_VARIABLE).map(|name| format!(".{name}")),
        _ if (1..TO_ATTRIBUTE.len()).any(|ahead| is_attribute(parts, index + ahead)) => "",
        EdgeKind::Internal if part.name == Label::JIT => ".<JIT code>",
        _ if starts_ancestors(parts, index) => ".ancestors",
        EdgeKind::Method if starts_ancestors(parts, index + 1) => "",
        EdgeKind::Class | EdgeKind::Internal if owner == Class::PROXY && part.class.kind == Kind::Module => "[*]",
        EdgeKind::Class if (1..=2).any(|ahead| starts_ancestors_of(parts, index, ahead)) => ".singleton_class",
        EdgeKind::Internal if owner == vm_roots::PIN_LIST => "[*]",
        EdgeKind::Internal if part.class.name == Class::TRACE_POINT && matches!(owner, Class::ISEQ | Class::METHOD) => {
            ".<enabled TracePoint>"
        }
        _ => return None,
    };
    Some(text.into())
}

/// Whether the step at `index` ends the way from a class to the value of a `class_attribute`.
fn is_attribute(parts: &[Part], index: usize) -> bool {
    let way = (index + 1).checked_sub(TO_ATTRIBUTE.len()).and_then(|start| parts.get(start..=index));
    way.is_some_and(|way| way.iter().map(|part| part.via).eq(TO_ATTRIBUTE.map(Via::Edge)))
        && parts[index].is_attribute_value()
}

/// Whether the step at `index` enters a module's chain of ancestors. After a `prepend`, its own methods lead there too.
fn starts_ancestors(parts: &[Part], index: usize) -> bool {
    parts.get(index).is_some_and(|part| {
        let by_method = || index > 0 && parts[index - 1].via == Via::Edge(EdgeKind::Method);
        part.class.name == Class::PROXY && part.owner.is_some_and(|owner| owner.kind == Kind::Module || by_method())
    })
}

/// Whether the step that is `ahead` of the module at `index` enters that module's own chain.
fn starts_ancestors_of(parts: &[Part], index: usize, ahead: usize) -> bool {
    starts_ancestors(parts, index + ahead) && (ahead == 1 || parts[index + 1].via == Via::Edge(EdgeKind::Method))
}

impl Part<'_> {
    fn is_attribute_value(&self) -> bool {
        self.via == Via::Edge(EdgeKind::Member) && self.owner.is_some_and(|owner| owner.kind == Kind::Scope)
    }

    /// The step as the VM has it. This is how version 1.0 wrote every step, so it must not change.
    pub(super) fn literal(&self) -> String {
        match (self.via, self.owner) {
            _ if self.is_attribute_value() => ".value".into(),
            (Via::Edge(kind), Some(owner)) => edge_fragment(kind, self.name, owner, self.class),
            (Via::Root(RootKind::CallerStack), _) => "<machine stack>".into(),
            (Via::Root(RootKind::Vm), _) => match self.name {
                "end_proc" => "at_exit".into(),
                "finalizers" => "ObjectSpace.define_finalizer".into(),
                "symbols" => "Symbol.all_symbols".into(),
                name => format!("<VM {name}>"),
            },
            _ => self.name.into(),
        }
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
        EdgeKind::Stack if name == Label::MACHINE_STACK => ".<machine stack>".into(),
        EdgeKind::Stack => ".<stack>".into(),
        EdgeKind::Internal | EdgeKind::Unnamed if owner.is_hidden() || class.is_hidden() => String::new(),
        EdgeKind::Internal | EdgeKind::Unnamed => format!(".<{}>", class.name),
    }
}
