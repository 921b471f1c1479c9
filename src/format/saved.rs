//! Saved heaps: all of a [`Heap`], in a few bytes an object. `docs/saved-heaps.md` describes the layout.
//!
//! A file is [`MAGIC`], a version, and one gzip member, whose CRC-32 and length guard the body.

#[cfg(test)]
mod arbitrary;
mod decode;
mod encode;
mod tags;
#[cfg(test)]
mod tests;
mod wire;

use crate::heap::{Heap, Lines};
use crate::{Cancel, Error, Result};
use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use std::io::{BufRead, Write};
use wire::{Input, Output, damaged, unreadable};

/// As in PNG, the first byte is not text, and the line ending shows a transfer that rewrote it.
pub const MAGIC: &[u8; 12] = b"\x89heapscope\r\n";
/// Version 1 lacks the process's usage, version 2 its lines, and version 3 its libraries.
const VERSION: u16 = 4;
/// Higher levels take several times as long, for a few percent.
const LEVEL: u32 = 2;

/// It starts no thread and takes no lock but the allocator's, so a forked child may call it.
pub fn write(heap: &Heap, mut out: impl Write, cancel: &Cancel) -> Result<()> {
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())?;
    let mut body = Output::new(GzEncoder::new(out, Compression::new(LEVEL)));
    encode::heap(heap, &mut body, cancel)?;
    Ok(body.finish()?.finish()?.flush()?)
}

/// Memory grows with what has been read, and never with a count that the file states.
pub fn read(mut input: impl BufRead, cancel: &Cancel) -> Result<Heap> {
    let version = read_header(&mut input)?;
    let mut body = Input::new(GzDecoder::new(&mut input), cancel);
    let mut builder = decode::heap(&mut body, version)?;
    let lines = if version > 2 { decode::lines(&mut body)? } else { Lines::default() };
    if version > 3 {
        builder.definitions(body.optional(decode::definitions)?);
    }
    if !body.is_at_end()? || !input.fill_buf().map_err(unreadable)?.is_empty() {
        return Err(damaged("more follows its end"));
    }
    builder.finish().and_then(|heap| heap.with_lines(lines)).and_then(Heap::with_named_vm_roots).map_err(|cause| {
        match cause {
            Error::Inconsistent(fault) => damaged(&fault),
            other => other,
        }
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
