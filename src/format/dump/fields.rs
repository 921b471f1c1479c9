//! Picks the fields out of one line. It is not quite JSON: some texts are not escaped, and any may be invalid UTF-8.

use super::cursor::Cursor;
use crate::{Result, try_collect};
use memchr::memmem;

pub(super) const FOREIGN: &str = "is not as ObjectSpace.dump_all writes it";

/// There is no field for `value`. An address is 0 and a text is empty where the line has none.
#[derive(Default)]
pub(super) struct Fields<'a> {
    pub address: u64,
    pub ty: &'a [u8],
    /// The type of an IMEMO, the struct of a DATA, or the name of a ROOT.
    pub detail: &'a [u8],
    pub class: u64,
    pub superclass: u64,
    pub name: &'a [u8],
    pub singleton: bool,
    pub shared: bool,
    pub has_default: bool,
    pub length: u64,
    pub bytes: u64,
    pub file: &'a [u8],
    pub line: u64,
    /// With its JSON escapes.
    pub method: &'a [u8],
}

impl<'a> Fields<'a> {
    /// Hands each of the line's references to `refer`. It gives up when that does.
    #[inline]
    pub fn parse(line: &'a [u8], mut refer: impl FnMut(u64) -> Option<()>) -> Option<Self> {
        let (mut fields, mut cursor) = (Self::default(), Cursor(line));
        if cursor.eat(b"{\"address\":") {
            fields.address = cursor.address()?;
            cursor.expect(b", \"type\":\"")?;
        } else {
            cursor.expect(b"{\"type\":\"")?;
        }
        fields.ty = cursor.word()?;
        if fields.is_no_object() {
            return line.ends_with(b"}").then_some(fields);
        }
        while cursor.eat(b", \"") {
            fields.read_one(&mut cursor, &mut refer)?;
        }
        (cursor.0 == b"}" && (fields.address == 0) == (fields.ty == b"ROOT")).then_some(fields)
    }

    /// A shape, or a slot with nothing alive in it.
    #[inline]
    pub fn is_no_object(&self) -> bool {
        matches!(self.ty, b"SHAPE" | b"NONE" | b"ZOMBIE" | b"MOVED")
    }

    #[inline(always)]
    fn read_one(&mut self, cursor: &mut Cursor<'a>, refer: &mut impl FnMut(u64) -> Option<()>) -> Option<()> {
        match cursor.0.first()? {
            b'b' if cursor.eat(b"bytesize\":") => self.length = cursor.number()?,
            b'c' if cursor.eat(b"class\":") => self.class = cursor.address()?,
            b'd' if cursor.eat(b"default\":") => self.has_default = cursor.address()? != 0,
            b'e' if cursor.eat(b"embedded\":true") => {}
            b'f' if cursor.eat(b"flags\":") => cursor.skip_value()?,
            b'f' if cursor.eat(b"file\":\"") => self.file = cursor.unescaped()?,
            b'i' if cursor.eat(b"imemo_type\":\"") => self.detail = cursor.word()?,
            b'l' if cursor.eat(b"length\":") => self.length = cursor.number()?,
            b'l' if cursor.eat(b"line\":") => self.line = cursor.number()?,
            b'm' if cursor.eat(b"memsize\":") => self.bytes = cursor.number()?,
            b'm' if cursor.eat(b"method\":\"") => self.method = cursor.escaped()?,
            b'n' if cursor.eat(b"name\":\"") => self.name = cursor.unescaped()?,
            b'r' if cursor.eat(b"references\":[") => references(cursor, refer)?,
            b'r' if cursor.eat(b"real_class_name\":\"") => drop(cursor.unescaped()?),
            b'r' if cursor.eat(b"root\":\"") => self.detail = cursor.word()?,
            b's' if cursor.eat(b"shape_id\":") || cursor.eat(b"slot_size\":") => cursor.skip_value()?,
            b's' if cursor.eat(b"size\":") => self.length = cursor.number()?,
            b's' if cursor.eat(b"shared\":true") => self.shared = true,
            b's' if cursor.eat(b"singleton\":true") => self.singleton = true,
            b's' if cursor.eat(b"struct\":\"") => self.detail = cursor.unescaped()?,
            b's' if cursor.eat(b"superclass\":") => self.superclass = cursor.address()?,
            _ => {
                cursor.word()?;
                cursor.expect(b":")?;
                cursor.skip_value()?;
            }
        }
        Some(())
    }
}

/// A dump that was made with `since:` starts with an object.
pub(super) fn starts_as_ruby_does(head: &[u8]) -> bool {
    head.starts_with(br#"{"type":"ROOT", "root":""#)
        || (head.starts_with(br#"{"address":"0x"#) && memmem::find(head, br#"", "type":""#).is_some())
}

/// For each byte of a method's name that is not ASCII, Ruby 3.1 writes a NUL and five stale bytes of its buffer. They
/// may be quotes or line breaks, and are too few to be a key.
pub(super) fn without_method(line: &[u8]) -> Result<Option<Vec<u8>>> {
    let ends = memmem::find(line, br#", "method":""#).and_then(|start| {
        let length = memmem::find(&line[start..], br#", "generation":"#)?;
        memmem::find(&line[start..start + length], br#""address":"#).is_none().then_some((start, start + length))
    });
    ends.map(|(start, end)| try_collect(line[..start].iter().chain(&line[end..]).copied())).transpose()
}

#[inline(always)]
fn references(cursor: &mut Cursor, refer: &mut impl FnMut(u64) -> Option<()>) -> Option<()> {
    while !cursor.eat(b"]") {
        refer(cursor.address()?)?;
        cursor.eat(b", ");
    }
    Some(())
}
