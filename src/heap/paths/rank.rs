use crate::heap::{Class, EdgeKind, Kind, Label, Root, RootKind};

/// How good a way to an object is, best first. The search takes all of one rank before any of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::heap) enum Rank {
    /// Constants, globals, variables and the contents of collections.
    Named,
    /// After the other names, because a request's passing state hangs here and points at long-lived things.
    ThreadLocal,
    /// A block captures far more than it uses.
    Closure,
    /// Classes, method tables and compiled code.
    Code,
    Vm,
    Cache,
    /// A stack's scopes come first, because their variables have names.
    StackScope,
    Stack,
    /// What a test harness or a bounded cache holds. An object that a leak also holds belongs to the leak.
    Known,
    CallerScope,
    CallerStack,
    /// The receivers, classes, methods and blocks that a JIT compiler has specialised code for. It keeps a few for each call.
    Jit,
    /// Scanned conservatively, so it may point at garbage.
    MachineStack,
}

impl Rank {
    pub const ALL: [Self; 13] = [
        Self::Named,
        Self::ThreadLocal,
        Self::Closure,
        Self::Code,
        Self::Vm,
        Self::Cache,
        Self::StackScope,
        Self::Stack,
        Self::Known,
        Self::CallerScope,
        Self::CallerStack,
        Self::Jit,
        Self::MachineStack,
    ];

    pub fn of_root(root: &Root) -> Self {
        match root.kind {
            RootKind::Given | RootKind::Module | RootKind::Global | RootKind::Main => Self::Named,
            RootKind::Thread => Self::ThreadLocal,
            RootKind::Block => Self::Closure,
            RootKind::Vm if matches!(root.name.as_str(), "YJIT" | "ZJIT") => Self::Jit,
            RootKind::Vm => Self::Vm,
            RootKind::CallerStack => Self::MachineStack,
        }
    }

    /// `by_caller` says that the edge leaves the capturing thread or its fiber.
    #[inline]
    pub fn of_edge(from: End, edge: Link, to: End, by_caller: bool) -> Self {
        match (from.kind, edge.kind, to.kind) {
            _ if edge.by_machine_stack => Self::MachineStack,
            _ if edge.by_jit || (from.role == Role::Iseq && to.role == Role::NoLiteral) => Self::Jit,
            _ if from.role == Role::JitRoot => Self::Jit,
            (_, EdgeKind::Stack, Kind::Scope | Kind::Fiber) if by_caller => Self::CallerScope,
            (_, EdgeKind::Stack, _) if by_caller => Self::CallerStack,
            (_, EdgeKind::Stack, Kind::Scope | Kind::Fiber) => Self::StackScope,
            (Kind::Thread | Kind::Fiber, EdgeKind::Local, _) => Self::StackScope,
            (_, EdgeKind::Stack, _) => Self::Stack,
            (_, EdgeKind::Method | EdgeKind::Class, _) => Self::Code,
            (_, _, Kind::Cache) => Self::Cache,
            (_, EdgeKind::FiberLocal | EdgeKind::FiberStorage | EdgeKind::ThreadVariable, _) => Self::ThreadLocal,
            (_, EdgeKind::Binding | EdgeKind::Receiver, _) => Self::Closure,
            (Kind::Module | Kind::Code | Kind::Scope, EdgeKind::Internal, _) | (_, _, Kind::Code) => Self::Code,
            _ => Self::Named,
        }
    }
}

/// What the rank of an edge depends on in the class at either end.
#[derive(Clone, Copy)]
pub(in crate::heap) struct End {
    kind: Kind,
    role: Role,
}

/// Not every reference of a JIT's has [`Label::JIT`]: ZJIT's have none, nor has any in a heap that 1.0 saved.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Iseq,
    JitRoot,
    /// Code's own references are to literals, other code and inline caches, so only a JIT makes one to this.
    NoLiteral,
    Other,
}

impl End {
    pub fn new(class: &Class) -> Self {
        let role = match (class.name.as_str(), class.kind) {
            (Class::ISEQ, _) => Role::Iseq,
            ("(internal yjit_root)", _) => Role::JitRoot,
            ("Range", _) => Role::Other,
            (Class::METHOD, _) | (_, Kind::Module | Kind::Object) => Role::NoLiteral,
            _ => Role::Other,
        };
        Self { kind: class.kind, role }
    }

    pub fn is_iseq(self) -> bool {
        self.role == Role::Iseq
    }
}

/// What the rank of an edge depends on in its label.
#[derive(Clone, Copy)]
pub(in crate::heap) struct Link {
    pub kind: EdgeKind,
    by_jit: bool,
    by_machine_stack: bool,
}

impl Link {
    pub fn new(label: &Label) -> Self {
        Self { kind: label.kind, by_jit: label.is_jit(), by_machine_stack: label.is_machine_stack() }
    }
}
