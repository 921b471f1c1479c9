//! The words that a heap is described in.

use crate::id::id;
use serde::{Deserialize, Serialize};

id!(/** An object, numbered from 0 within one heap. */ NodeId);
id!(/** An entry in one heap's class table. */ ClassId);
id!(/** An entry in one heap's table of edge names. */ LabelId);

/// What the analysis needs to know about a class's instances. It also decides what an object's length is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A plain object or Struct. Its length is its number of instance variables.
    Object,
    /// Its length is its number of elements.
    Array,
    /// Its length is its number of entries.
    Hash,
    /// Its length is its size in bytes.
    String,
    /// A class or module. Its length is its number of constants, variables and own methods.
    Module,
    /// A Proc, Method or UnboundMethod.
    Block,
    /// The local variables that a block captured.
    Scope,
    /// Its length is its number of fiber locals and thread variables.
    Thread,
    Fiber,
    /// An object implemented in C. Its length is its number of entries if that is known, or else of references.
    Native,
    /// Compiled code and other VM structures, such as an instruction sequence or an included module's proxy.
    Code,
    /// A method entry or inline cache. Merely calling code makes these, so they never count as retained.
    Cache,
}

impl Kind {
    /// By the VM's name for a type of IMEMO.
    #[inline]
    pub fn of_imemo(name: &[u8]) -> Self {
        match name {
            b"env" => Self::Scope,
            b"ment" | b"callinfo" | b"callcache" | b"constcache" | b"cvar_entry" => Self::Cache,
            _ => Self::Code,
        }
    }

    /// By the name of the C struct that an object wraps.
    #[inline]
    pub fn of_struct(name: &[u8]) -> Self {
        match name {
            b"proc" | b"method" => Self::Block,
            b"VM/thread" => Self::Thread,
            b"fiber" => Self::Fiber,
            b"VM/cc_table" | b"VM/managed_id_table" | b"VM/marked_id_table" | b"yjit_root" => Self::Cache,
            _ => Self::Native,
        }
    }

    pub fn has_stack(self) -> bool {
        matches!(self, Self::Thread | Self::Fiber)
    }
}

/// Classes with the same name and kind are one entry. Names that Ruby code cannot see are in parentheses.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    pub kind: Kind,
}

impl Class {
    pub const ISEQ: &str = "(iseq)";
    pub const METHOD: &str = "(method entry)";
    /// What stands for a module in a chain of ancestors.
    pub const PROXY: &str = "(included module)";
    pub const TRACE_POINT: &str = "TracePoint";

    /// Ruby code cannot see its instances.
    pub fn is_hidden(&self) -> bool {
        Self::names_hidden(&self.name)
    }

    pub fn names_hidden(name: &str) -> bool {
        name.starts_with('(') && !name.starts_with("(anonymous")
    }

    /// Whether it is heapscope's own. A middleware of ours is not, because the rest of the app hangs on it.
    pub fn names_own(name: &str) -> bool {
        name.starts_with("HeapScope::") && !name.ends_with("Middleware")
    }

    /// The class name for a type of IMEMO.
    pub fn imemo_name(name: &str) -> String {
        match name {
            "env" => "(scope)".into(),
            "ment" => Self::METHOD.into(),
            _ => format!("({name})"),
        }
    }
}

/// How one object refers to another. The first eight kinds have a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeKind {
    Constant,
    /// An instance variable, with its `@`.
    Ivar,
    /// A class variable, with its `@@`.
    ClassVariable,
    /// A member of a Struct or Data. From a scope, it is the Rails `class_attribute` that the variable `value` is.
    Member,
    /// `Thread#[]`.
    FiberLocal,
    /// `Fiber[]`.
    FiberStorage,
    /// `Thread#thread_variable_get`.
    ThreadVariable,
    /// From a scope, or from a stack, to one of its local variables.
    Local,
    /// An element of an Array or a value of a Hash.
    Element,
    /// A key of a Hash.
    Key,
    /// From a block to the scope that it captured, or from a scope to the one around it.
    Binding,
    /// From a block or scope to its `self`.
    Receiver,
    /// From a module to the entry of a method that it defines.
    Method,
    /// From an object to its class or singleton class.
    Class,
    /// An unnamed reference from a thread or fiber.
    Stack,
    /// A variable, constant or member whose name was not recorded, as in a dump.
    Unnamed,
    /// Any other reference.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    pub kind: EdgeKind,
    /// Empty for the kinds that have no name, but see [`Self::JIT`] and [`Self::MACHINE_STACK`].
    pub name: String,
}

impl Label {
    /// The name of an [`EdgeKind::Internal`] reference that YJIT's machine code makes.
    pub const JIT: &str = "jit";

    /// The name of an [`EdgeKind::Stack`] reference that is a word on a machine stack, and so may be stale.
    pub const MACHINE_STACK: &str = "machine";

    /// What is shown in place of a key that may be data.
    pub const HIDDEN_KEY: &str = "*";

    /// Whether a key of a thread or fiber may have been made from the app's data, as `:"user bob@example.com"` was.
    /// One that is typed in code is words joined by `::`, and by one dot at most.
    pub fn may_be_data(key: &str) -> bool {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || it == '_');
        !key.trim_end_matches(['?', '!']).splitn(2, '.').flat_map(|part| part.split("::")).all(is_word)
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.kind, EdgeKind::FiberLocal | EdgeKind::FiberStorage | EdgeKind::ThreadVariable)
            && Self::may_be_data(&self.name)
    }

    /// The name for a key that may be data, whose first `literal` bytes are written in the code. What a path may show
    /// comes first, and a NUL parts that from the rest.
    pub fn key_name(key: &str, literal: usize) -> String {
        format!("{}{}\0{}", key[..literal].replace('\0', " "), Self::HIDDEN_KEY, &key[literal..])
    }

    /// The name as the program has it.
    pub fn whole(&self) -> String {
        self.name.replacen("*\0", "", usize::from(self.is_hidden()))
    }

    /// The name for a path.
    pub fn shown(&self) -> &str {
        match self.name.split_once('\0') {
            _ if !self.is_hidden() => &self.name,
            Some((start, _)) if start.ends_with(Self::HIDDEN_KEY) => start,
            _ => Self::HIDDEN_KEY,
        }
    }

    pub fn is_jit(&self) -> bool {
        self.kind == EdgeKind::Internal && self.name == Self::JIT
    }

    pub fn is_machine_stack(&self) -> bool {
        self.kind == EdgeKind::Stack && self.name == Self::MACHINE_STACK
    }

    /// Where YJIT's references start among those of an instruction sequence, in the order that the GC marks them.
    ///
    /// They follow the code's own, and each piece of machine code first marks the code that it was compiled from. The
    /// code's only other reference to itself follows its file's name, which is a String or an Array.
    pub fn jit_start<T: Copy + PartialEq>(code: T, references: &[T], may_name_file: impl Fn(T) -> bool) -> usize {
        let before = references.windows(2).position(|pair| pair[1] == code && !may_name_file(pair[0]));
        before.map_or(references.len(), |before| before + 1)
    }
}

/// Where a path starts, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RootKind {
    /// An object that the caller gave a name to.
    Given,
    /// A named module. `Object` is enough where edges have names, because the rest hang on its constants.
    Module,
    /// A global variable, with its `$`.
    Global,
    /// The top-level `self`.
    Main,
    /// A living thread, named as `Thread.main`, `Thread "worker"` or `Thread.list[*]`.
    Thread,
    /// The block under test, named `block`, and its receiver, named `self`.
    Block,
    /// One of the VM's own tables, under the VM's name for it, such as `end_proc`.
    Vm,
    /// What the capturing thread's own stack and registers point to.
    CallerStack,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    pub kind: RootKind,
    pub name: String,
    pub nodes: Vec<NodeId>,
}

#[cfg(test)]
mod tests {
    use super::Label;

    #[test]
    fn tells_a_typed_key_from_one_that_may_be_data() {
        for key in ["i18n_config", "attr_Shop::Cart_current", "rack.session", "größe", "in_job?"] {
            assert!(!Label::may_be_data(key), "{key}");
        }
        for key in ["user bob@example.com", "user:bob", "acme.example.com", "cart-bob", "/posts/1", "", "*7"] {
            assert!(Label::may_be_data(key), "{key}");
        }
    }
}
