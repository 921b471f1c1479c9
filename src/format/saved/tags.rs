//! The numbers that stand for the enums in a file. They never change, and a new one needs a new version.

use super::wire::damaged;
use crate::Result;
use crate::heap::{EdgeKind, Kind, RootKind};

pub trait Tagged: Sized {
    fn tag(self) -> u8;
    fn from_tag(tag: u8) -> Result<Self>;
}

macro_rules! tagged {
    ($type:ident { $($variant:ident = $tag:literal,)* }) => {
        impl Tagged for $type {
            fn tag(self) -> u8 {
                match self {
                    $(Self::$variant => $tag,)*
                }
            }

            #[inline]
            fn from_tag(tag: u8) -> Result<Self> {
                match tag {
                    $($tag => Ok(Self::$variant),)*
                    _ => Err(damaged("a record, class, reference or root is of no known kind")),
                }
            }
        }
    };
}

tagged!(Kind {
    Object = 0,
    Array = 1,
    Hash = 2,
    String = 3,
    Module = 4,
    Block = 5,
    Scope = 6,
    Thread = 7,
    Fiber = 8,
    Native = 9,
    Code = 10,
    Cache = 11,
});

tagged!(EdgeKind {
    Constant = 0,
    Ivar = 1,
    ClassVariable = 2,
    Member = 3,
    FiberLocal = 4,
    FiberStorage = 5,
    ThreadVariable = 6,
    Local = 7,
    Element = 8,
    Key = 9,
    Binding = 10,
    Receiver = 11,
    Method = 12,
    Class = 13,
    Stack = 14,
    Unnamed = 15,
    Internal = 16,
});

tagged!(RootKind {
    Given = 0,
    Module = 1,
    Global = 2,
    Main = 3,
    Thread = 4,
    Block = 5,
    Vm = 6,
    CallerStack = 7,
});

/// What a file's next bytes are. Each number from [`FIRST_EDGE`] on is a reference, and has its label.
#[derive(Clone, Copy)]
pub enum Record {
    End,
    NextMember,
    StartAgain,
    Class,
    Label,
    Library,
    Root,
    Object,
    ModuleName,
    Code,
    Constant,
    Made,
}

pub const FIRST_EDGE: u32 = 16;

tagged!(Record {
    End = 0,
    NextMember = 1,
    StartAgain = 2,
    Class = 3,
    Label = 4,
    Library = 5,
    Root = 6,
    Object = 7,
    ModuleName = 8,
    Code = 9,
    Constant = 10,
    Made = 11,
});
