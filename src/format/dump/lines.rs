//! Cuts the input into lines, and copies only those that span two reads.

use super::bad_line;
use crate::{Error, Result};
use memchr::{memchr, memmem};
use std::io::{BufRead, ErrorKind};

/// Visits each line, without its ending, and its number.
pub(super) fn each_line(
    mut input: impl BufRead,
    max_bytes: usize,
    mut visit: impl FnMut(&[u8], u64) -> Result<()>,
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
            if begun.text.is_empty() && end <= max_bytes && rest[..end].ends_with(b"}") {
                visit(&rest[..end], number)?;
            } else {
                begun.extend(&rest[..=end], max_bytes, number)?;
                if !begun.breaks_in_file_name() {
                    visit(begun.text.trim_ascii_end(), number)?;
                    begun = Begun::default();
                }
            }
            (rest, number) = (&rest[end + 1..], number + 1);
        }
        begun.extend(rest, max_bytes, number)?;
        let length = chunk.len();
        input.consume(length);
    }
    if begun.text.is_empty() {
        return Ok(());
    }
    Err(Error::BadFile(format!("the dump ends in the middle of line {number}, as one from a killed process does")))
}

/// A line whose end has not been read yet.
#[derive(Default)]
struct Begun {
    text: Vec<u8>,
    breaks: usize,
}

impl Begun {
    /// More line breaks than this in one file's name mean that the name's end was lost.
    const MAX_BREAKS: usize = 64;

    fn extend(&mut self, more: &[u8], max_bytes: usize, number: u64) -> Result<()> {
        if self.text.is_empty() && more.first().is_some_and(|&first| first != b'{') {
            return Err(bad_line(number, super::fields::FOREIGN));
        }
        if self.text.len() + more.strip_suffix(b"\n").unwrap_or(more).len() > max_bytes {
            return Err(bad_line(number, &format!("is longer than the limit of {max_bytes} bytes")));
        }
        self.text.try_reserve(more.len())?;
        self.text.extend_from_slice(more);
        Ok(())
    }

    /// Ruby does not escape `file`, and `eval` takes any text for one.
    fn breaks_in_file_name(&mut self) -> bool {
        self.breaks += 1;
        self.breaks <= Self::MAX_BREAKS
            && memmem::find(&self.text, br#", "file":""#)
                .is_some_and(|start| memmem::find(&self.text[start..], br#"", "line":"#).is_none())
    }
}
