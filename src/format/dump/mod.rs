//! Reads what `ObjectSpace.dump_all` writes, into the graph that a capture would have given.
//!
//! The file is read once, into a record for each object. A dump lists garbage too, in the order of the heap's pages,
//! so the graph is then made by a walk from the roots. No object's value is ever copied out of the line it is on.

mod addresses;
mod ancestry;
mod classes;
mod cursor;
mod fields;
mod form;
mod json;
mod kinds;
mod lines;
mod missing;
mod records;
mod roots;
mod sites;
#[cfg(test)]
mod tests;
mod walk;

use crate::heap::Heap;
use crate::{Cancel, Error, Result};
use std::io::{BufRead, Read};

/// An Array of 50 million objects fits.
const MAX_LINE_BYTES: usize = 1 << 30;

/// Enough to tell the encoding, and Ruby's own form from any other.
const HEAD_BYTES: u64 = 64;

pub fn read(mut input: impl BufRead + Send, cancel: &Cancel) -> Result<Heap> {
    let (mut head, mut collector) = (Vec::new(), records::Collector::default());
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let head = checked_head(&head)?;
    if fields::starts_as_ruby_does(head) {
        lines::read(head.chain(input), MAX_LINE_BYTES, &mut collector, cancel)?;
    } else {
        json::read(head.chain(input), &mut collector, cancel)?;
    }
    let mut records = collector.finish()?;
    ancestry::infer(&mut records)?;
    walk::build(records, cancel)
}

/// Gives it without a byte order mark.
fn checked_head(head: &[u8]) -> Result<&[u8]> {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let fault = match head.trim_ascii_start() {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "the file is in UTF-32; convert it to UTF-8",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
            "the file is in UTF-16, as PowerShell's > writes it; convert it with `iconv -f UTF-16 -t UTF-8`"
        }
        [] | [b'{' | b'[', ..] => return Ok(head),
        _ => "the file is neither a saved heap nor a dump from ObjectSpace.dump_all",
    };
    Err(Error::BadFile(fault.into()))
}

/// `fault` is fixed text, because any part of a damaged line could be a secret.
fn bad_line(number: u64, fault: &str) -> Error {
    Error::BadFile(format!("line {number} of the dump {fault}"))
}

fn ends_in_line(number: u64) -> Error {
    let text =
        format!("the dump is cut off: it ends in the middle of line {number}, as one from a killed process does");
    Error::BadFile(text)
}

fn incomplete() -> Error {
    Error::BadFile("the dump is cut off: it refers to objects that are not in it".into())
}

fn lacks(key: &str) -> Error {
    Error::BadFile(format!("no object in the dump has \"{key}\", which heapscope needs; keep that key"))
}
