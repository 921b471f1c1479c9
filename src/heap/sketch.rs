//! Tiny heaps for tests, in any order and with Ruby's notation for edges.

use super::{EdgeKind, Heap, HeapBuilder, Kind, NodeId, Origin, RootKind};

struct Object {
    class: String,
    kind: Kind,
    bytes: u64,
    length: Option<u64>,
    name: Option<String>,
    edges: Vec<(String, NodeId)>,
}

pub(crate) struct Sketch {
    objects: Vec<Object>,
    roots: Vec<(RootKind, String, NodeId)>,
    caller: Option<NodeId>,
}

impl Sketch {
    pub const OBJECT: NodeId = NodeId(0);
    pub const SLOT: u64 = 40;

    /// A heap that holds `Object` alone.
    pub fn new() -> Self {
        let mut sketch = Self { objects: vec![], roots: vec![], caller: None };
        sketch.add("Class");
        sketch.objects[0].name = Some("Object".into());
        sketch.root(RootKind::Module, "Object", Self::OBJECT);
        sketch
    }

    pub fn add(&mut self, class: &str) -> NodeId {
        let kind = match class {
            "Array" => Kind::Array,
            "Hash" => Kind::Hash,
            "String" => Kind::String,
            "Class" | "Module" => Kind::Module,
            "Proc" => Kind::Block,
            "(scope)" => Kind::Scope,
            "Thread" => Kind::Thread,
            "Fiber" => Kind::Fiber,
            "Thread::Queue" => Kind::Native,
            "(iseq)" => Kind::Code,
            "(callcache)" | "(ment)" => Kind::Cache,
            _ => Kind::Object,
        };
        let object = Object { class: class.into(), kind, bytes: Self::SLOT, length: None, name: None, edges: vec![] };
        self.objects.push(object);
        NodeId(self.objects.len() as u32 - 1)
    }

    /// `via` is `NAME`, `@ivar`, `@@cvar`, `.member`, `:fiber_local`, `[*]`, a lower-case local, or one of `<key>`,
    /// `<binding>`, `<self>`, `<method>`, `<class>`, `<stack>` and `<internal>`.
    pub fn link(&mut self, from: NodeId, via: &str, to: NodeId) {
        self.objects[from.index()].edges.push((via.into(), to));
    }

    /// Adds an object and links to it.
    pub fn child(&mut self, from: NodeId, via: &str, class: &str) -> NodeId {
        let child = self.add(class);
        self.link(from, via, child);
        child
    }

    pub fn constant(&mut self, name: &str, class: &str) -> NodeId {
        self.child(Self::OBJECT, name, class)
    }

    pub fn module(&mut self, namespace: NodeId, name: &str) -> NodeId {
        let module = self.child(namespace, name, "Module");
        let outer = self.objects[namespace.index()].name.as_ref().filter(|_| namespace != Self::OBJECT);
        self.objects[module.index()].name = Some(outer.map_or(name.into(), |outer| format!("{outer}::{name}")));
        module
    }

    /// A module that no constant has.
    pub fn lost_module(&mut self, name: &str) -> NodeId {
        let module = self.add("Module");
        self.objects[module.index()].name = Some(name.into());
        module
    }

    pub fn set_bytes(&mut self, node: NodeId, bytes: u64) {
        self.objects[node.index()].bytes = bytes;
    }

    /// Without this, an object's length is its number of edges other than keys.
    pub fn set_length(&mut self, node: NodeId, length: u64) {
        self.objects[node.index()].length = Some(length);
    }

    pub fn root(&mut self, kind: RootKind, name: &str, node: NodeId) {
        self.roots.push((kind, name.into(), node));
    }

    pub fn captured_by(&mut self, thread: NodeId) {
        self.caller = Some(thread);
    }

    pub fn heap(&self) -> Heap {
        let mut builder = HeapBuilder::default();
        for object in &self.objects {
            for (via, to) in &object.edges {
                let (kind, name) = parse(via);
                let label = builder.label(kind, name);
                builder.edge(label, *to).unwrap();
            }
            let class = builder.class(&object.class, object.kind);
            let entries = object.edges.iter().filter(|(via, _)| via != "<key>").count() as u64;
            let node = builder.object(class, object.bytes, object.length.unwrap_or(entries)).unwrap();
            if let Some(name) = &object.name {
                builder.name_module(node, name);
            }
        }
        for (kind, name, node) in &self.roots {
            builder.root(*kind, name, &[*node]).unwrap();
        }
        builder.origin(Origin { caller: self.caller, ..Origin::default() });
        builder.finish().unwrap()
    }
}

fn parse(via: &str) -> (EdgeKind, &str) {
    match via {
        "[*]" => (EdgeKind::Element, ""),
        "<key>" => (EdgeKind::Key, ""),
        "<binding>" => (EdgeKind::Binding, ""),
        "<self>" => (EdgeKind::Receiver, ""),
        "<method>" => (EdgeKind::Method, ""),
        "<class>" => (EdgeKind::Class, ""),
        "<stack>" => (EdgeKind::Stack, ""),
        "<unnamed>" => (EdgeKind::Unnamed, ""),
        "<internal>" => (EdgeKind::Internal, ""),
        _ if via.starts_with("@@") => (EdgeKind::ClassVariable, via),
        _ if via.starts_with('@') => (EdgeKind::Ivar, via),
        _ if via.starts_with('.') => (EdgeKind::Member, &via[1..]),
        _ if via.starts_with(':') => (EdgeKind::FiberLocal, &via[1..]),
        _ if via.starts_with(char::is_uppercase) => (EdgeKind::Constant, via),
        _ => (EdgeKind::Local, via),
    }
}
