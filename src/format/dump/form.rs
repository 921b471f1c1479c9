//! What a line says about an object's type in the VM, in the words of a capture.

use super::fields::Fields;
use crate::heap::Kind;
use crate::{Result, TryPush};
use rustc_hash::FxHashMap;

/// The types that need a treatment of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// An Array whose elements are in another one.
    SharedArray,
    /// A Hash whose last reference is its default block.
    HashWithDefault,
    /// Ruby 4.0's store for another object's variables.
    Fields,
    Class,
    /// A module's place among a class's ancestors.
    Proxy,
    MethodEntry,
    Binding,
    Ractor,
    /// Ruby 4.0's, which is written in C.
    Set,
}

/// What the line's `class` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ClassWord {
    Class,
    /// The VM keeps some other reference there, or a word that is none.
    Reference,
    /// It keeps nothing alive.
    Weak,
}

pub(super) struct Form {
    pub kind: Kind,
    pub role: Role,
    pub class_word: ClassWord,
    /// The class name for an object that has no class.
    pub hidden_name: String,
}

/// The forms seen so far. The commonest come first, and are found without hashing.
pub(super) struct Forms {
    pub all: Vec<Form>,
    ids: FxHashMap<Vec<u8>, u32>,
    key: Vec<u8>,
}

impl Default for Forms {
    fn default() -> Self {
        let varied = |ty, role| Form { role, ..Form::new(ty, "") };
        let mut all = Vec::from(["STRING", "OBJECT", "ARRAY", "HASH"].map(|ty| Form::new(ty, "")));
        all.extend([varied("ARRAY", Role::SharedArray), varied("HASH", Role::HashWithDefault)]);
        Self { all, ids: FxHashMap::default(), key: Vec::new() }
    }
}

impl Forms {
    #[inline]
    pub fn id(&mut self, fields: &Fields) -> Result<u32> {
        Ok(match fields.ty {
            b"STRING" => 0,
            b"OBJECT" => 1,
            b"ARRAY" if !fields.shared => 2,
            b"HASH" if !fields.has_default => 3,
            b"ARRAY" => 4,
            b"HASH" => 5,
            _ => self.look_up(fields)?,
        })
    }

    fn look_up(&mut self, fields: &Fields) -> Result<u32> {
        self.key.clear();
        self.key.try_reserve(fields.ty.len() + 1 + fields.detail.len())?;
        [fields.ty, b"\"", fields.detail].iter().for_each(|part| self.key.extend_from_slice(part));
        if let Some(&id) = self.ids.get(&self.key) {
            return Ok(id);
        }
        let id = self.all.len() as u32;
        self.all.try_push(Form::new(&String::from_utf8_lossy(fields.ty), &String::from_utf8_lossy(fields.detail)))?;
        self.ids.try_reserve(1)?;
        self.ids.insert(std::mem::take(&mut self.key), id);
        Ok(id)
    }
}

impl Form {
    fn new(ty: &str, detail: &str) -> Self {
        let role = match (ty, detail) {
            ("CLASS", _) => Role::Class,
            ("ICLASS", _) => Role::Proxy,
            ("IMEMO", "fields") => Role::Fields,
            ("IMEMO", "ment") => Role::MethodEntry,
            ("DATA", "binding") => Role::Binding,
            ("DATA", "ractor") => Role::Ractor,
            ("DATA", "set") => Role::Set,
            _ => Role::Plain,
        };
        let class_word = match (ty, detail) {
            ("IMEMO", "callcache" | "callinfo" | "fields") => ClassWord::Weak,
            ("IMEMO" | "NODE" | "ICLASS", _) => ClassWord::Reference,
            _ => ClassWord::Class,
        };
        Self { kind: kind(ty, detail), role, class_word, hidden_name: hidden_name(ty, detail) }
    }
}

fn kind(ty: &str, detail: &str) -> Kind {
    match ty {
        "OBJECT" | "STRUCT" => Kind::Object,
        "ARRAY" => Kind::Array,
        "HASH" => Kind::Hash,
        "STRING" => Kind::String,
        "CLASS" | "MODULE" => Kind::Module,
        "ICLASS" | "NODE" => Kind::Code,
        "IMEMO" => Kind::of_imemo(detail.as_bytes()),
        _ => Kind::of_struct(detail.as_bytes()),
    }
}

fn hidden_name(ty: &str, detail: &str) -> String {
    let name = match (ty, detail) {
        ("IMEMO", _) => return crate::heap::Class::imemo_name(detail),
        ("ICLASS", _) => return crate::heap::Class::PROXY.into(),
        ("STRING", _) => "String",
        ("ARRAY", _) => "Array",
        ("HASH", _) => "Hash",
        ("CLASS", _) => "Class",
        ("MODULE", _) => "Module",
        (_, "") => "Object",
        _ => detail,
    };
    format!("(internal {name})")
}
