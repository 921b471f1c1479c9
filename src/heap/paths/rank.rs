use crate::heap::{Class, EdgeKind, Kind, Root, RootKind};

/// How good a way to an object is, best first. The search takes all of one rank before any of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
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
    /// The receivers, classes and methods that a JIT compiler has specialised code for. It keeps a few for each call.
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

    /// Whether only a JIT compiler makes such a reference. Code's own are to literals, other code and inline caches.
    pub fn is_jit(from: &Class, to: &Class) -> bool {
        match (from.name.as_str(), to.kind) {
            ("(iseq)", Kind::Module) | ("(internal yjit_root)", _) => true,
            ("(iseq)", Kind::Object) => to.name != "Range",
            ("(iseq)", Kind::Cache) => to.name == "(method entry)",
            _ => false,
        }
    }

    /// `by_caller` says that the edge leaves the capturing thread or its fiber.
    #[inline]
    pub fn of_edge(from: Kind, edge: EdgeKind, to: Kind, by_caller: bool) -> Self {
        match (from, edge, to) {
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
