//! Cuts the input into lines, and copies only those that span two reads.

use super::fields::FOREIGN;
use super::{bad_line, ends_in_line};
use crate::Result;
use memchr::{memchr, memmem};
use std::io::{BufRead, ErrorKind};

/// Visits each line, without its ending. `visit` says whether it could read the line. If not, and if the break may be a
/// part of it, it gets the line again with the next one joined on.
pub(super) fn each_line(
    mut input: impl BufRead,
    max_bytes: usize,
    mut visit: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<()> {
    let (mut begun, mut number) = (Begun::default(), 1);
    loop {
        let chunk = match input.fill_buf() {
            Ok([]) => break,
            Ok(chunk) => chunk,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(bad_line(number, &format!("cannot be read: {error}"))),
        };
        let mut rest = chunk;
        while let Some(end) = memchr(b'\n', rest) {
            if !(begun.text.is_empty() && end <= max_bytes && rest[..end].ends_with(b"}") && visit(&rest[..end])?) {
                begun.extend(&rest[..=end], max_bytes, number)?;
                if visit(begun.text.trim_ascii())? {
                    begun = Begun::default();
                } else if !begun.may_go_on() {
                    return Err(bad_line(number + 1 - begun.breaks, FOREIGN));
                }
            }
            (rest, number) = (&rest[end + 1..], number + 1);
        }
        begun.extend(rest, max_bytes, number)?;
        let length = chunk.len();
        input.consume(length);
    }
    match begun.text.is_empty() || visit(begun.text.trim_ascii())? {
        true => Ok(()),
        false if begun.has_second_object() => Err(bad_line(number - begun.breaks, FOREIGN)),
        false => Err(ends_in_line(number)),
    }
}

/// A line whose end has not been read yet.
#[derive(Default)]
struct Begun {
    text: Vec<u8>,
    breaks: u64,
}

impl Begun {
    /// More line breaks than this in one object's names mean that a name's end was lost.
    const MAX_BREAKS: u64 = 64;

    fn extend(&mut self, more: &[u8], max_bytes: usize, number: u64) -> Result<()> {
        if self.text.len() + more.strip_suffix(b"\n").unwrap_or(more).len() > max_bytes {
            return Err(bad_line(number, &format!("is longer than the limit of {max_bytes} bytes")));
        }
        self.text.try_reserve(more.len())?;
        self.text.extend_from_slice(more);
        Ok(())
    }

    /// Ruby does not escape `file`, and `eval` takes any text for one. A garbled `method`, which follows, may break too.
    fn may_go_on(&mut self) -> bool {
        self.breaks += 1;
        self.breaks <= Self::MAX_BREAKS
            && memmem::find(&self.text, br#", "file":""#).is_some()
            && !self.has_second_object()
    }

    fn has_second_object(&self) -> bool {
        memmem::find(&self.text, b"\n{\"address\":").is_some()
    }
}
