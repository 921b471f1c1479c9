//! Saved heaps: all of a [`Heap`], in a few bytes an object. `docs/development.md` describes the layout.
//!
//! A file is [`MAGIC`], a version, and gzip members, whose CRC-32 and length guard the body.

#[cfg(test)]
mod arbitrary;
mod parts;
mod replay;
mod steps;
mod stream;
mod tables;
mod tags;
#[cfg(test)]
mod tests;
mod wire;

pub use stream::Stream;

use crate::heap::Heap;
use crate::{Cancel, Error, Result};
use std::io::{BufRead, Write};
use wire::{Input, damaged, unreadable};

/// As in PNG, the first byte is not text, and the line ending shows a transfer that rewrote it.
pub const MAGIC: &[u8; 12] = b"\x89heapscope\r\n";
const VERSION: u16 = 6;
/// Earlier versions have a table for each kind of record.
const FIRST_STREAMED: u16 = 5;

pub fn write(heap: &Heap, out: impl Write, cancel: &Cancel) -> Result<()> {
    Stream::new(out).heap(heap, cancel)
}

/// Memory grows with what has been read, and never with a count that the file states.
pub fn read(mut input: impl BufRead, cancel: &Cancel) -> Result<Heap> {
    let version = read_header(&mut input)?;
    let body = Input::new(input, cancel);
    let read = if version < FIRST_STREAMED { tables::read(body, version) } else { replay::read(body, version) };
    let heap = read.and_then(|(builder, lines)| builder.finish()?.with_lines(lines)?.with_named_vm_roots());
    heap.map_err(|cause| match cause {
        Error::Inconsistent(fault) => damaged(&fault),
        other => other,
    })
}

fn read_header(input: &mut impl BufRead) -> Result<u16> {
    let mut byte = || {
        let mut byte = [0];
        input.read_exact(&mut byte).map(|()| byte[0]).map_err(unreadable)
    };
    for &expected in MAGIC {
        if byte()? != expected {
            return Err(Error::BadFile("the file is not a saved heap".into()));
        }
    }
    match u16::from_le_bytes([byte()?, byte()?]) {
        known @ 1..=VERSION => Ok(known),
        0 => Err(damaged("its version is 0")),
        newer => Err(Error::BadFile(format!(
            "the file is a saved heap of version {newer}, and this heapscope reads up to {VERSION}; upgrade heapscope"
        ))),
    }
}
