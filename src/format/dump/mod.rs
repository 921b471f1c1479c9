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
mod kinds;
mod lines;
mod records;
mod roots;
mod sites;
#[cfg(test)]
mod tests;
mod walk;

use crate::heap::Heap;
use crate::{Cancel, Error, Result};
use std::io::BufRead;

/// An Array of 50 million objects fits.
const MAX_LINE_BYTES: usize = 1 << 30;

pub fn read(input: impl BufRead, cancel: &Cancel) -> Result<Heap> {
    let mut collector = records::Collector::default();
    lines::each_line(input, MAX_LINE_BYTES, |line, number| {
        cancel.check()?;
        collector.add(line, number)
    })?;
    let mut records = collector.finish()?;
    ancestry::infer(&mut records)?;
    walk::build(records, cancel)
}

/// `fault` is fixed text, because any part of a damaged line could be a secret.
fn bad_line(number: u64, fault: &str) -> Error {
    Error::BadFile(format!("line {number} of the dump {fault}"))
}

fn incomplete() -> Error {
    Error::BadFile("the dump is cut off: many of the objects that it refers to are not in it".into())
}
