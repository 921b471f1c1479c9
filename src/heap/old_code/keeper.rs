//! Tells the program's own references to old code from those of the VM's caches.

/// Who has the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeper {
    Program,
    /// A cache among the VM's roots, which the path names.
    VmTable,
    /// What a call or a constant in living code last led to.
    InlineCache,
    /// The methods that a living class has looked up.
    ClassCache,
    Jit,
}

impl Keeper {
    pub(super) const JIT: &str = "<JIT code>";

    /// The one name of a cache that is spread over the program's code.
    pub(super) fn table(self) -> Option<&'static str> {
        match self {
            Self::Program | Self::VmTable => None,
            Self::InlineCache => Some("<VM inline caches>"),
            Self::ClassCache => Some("<VM class call caches>"),
            Self::Jit => Some(Self::JIT),
        }
    }
}
