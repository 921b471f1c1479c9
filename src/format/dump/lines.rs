//! Cuts the input into lines, and copies only those that span two reads.
//!
//! Several threads each read a block and parse the lines in it. They then add them to the one [`Collector`] in the
//! file's order, so the outcome is that of one thread.

use super::fields::{self, FOREIGN, Fields};
use super::records::Collector;
use super::{bad_line, ends_in_line, json};
use crate::parallel::with_helpers;
use crate::{Cancel, Result, TryPush};
use memchr::{memchr_iter, memmem};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, sync_channel};

/// With what is parsed from it, a block stays in a core's cache.
const BLOCK_BYTES: usize = 256 << 10;

pub(super) fn read(
    input: impl Read + Send,
    max_bytes: usize,
    collector: &mut Collector,
    cancel: &Cancel,
) -> Result<()> {
    let (start, first_turn) = sync_channel(1);
    _ = start.send(Lines { collector, max_bytes, begun: Begun::default(), number: 1 });
    let source = Mutex::new(Source { input, next_turn: Some(first_turn) });
    let work = || take_blocks(&source, cancel);
    let (ours, theirs) = with_helpers(usize::MAX, work, work);
    theirs.into_iter().chain([ours]).collect()
}

struct Source<'a, R> {
    input: R,
    /// Where the next block's thread gets the lines from, once the earlier blocks are in. `None` after the last block.
    next_turn: Option<Receiver<Lines<'a>>>,
}

/// A thread that fails passes nothing on, which stops the others in turn.
fn take_blocks(source: &Mutex<Source<impl Read>>, cancel: &Cancel) -> Result<()> {
    let (mut buffer, mut spare, mut references) = (vec![0; BLOCK_BYTES], Vec::new(), Vec::new());
    loop {
        cancel.check()?;
        let (pass_on, next_turn) = sync_channel(1);
        let Ok(mut source) = source.lock() else { return Ok(()) };
        let Some(turn) = source.next_turn.take() else { return Ok(()) };
        let size = read_some(&mut source.input, &mut buffer);
        source.next_turn = matches!(size, Ok(1..)).then_some(next_turn);
        drop(source);

        let mut parsed = recycled(spare);
        let rest = parse(&buffer[..*size.as_ref().unwrap_or(&0)], &mut parsed, &mut references)?;
        let Ok(mut lines) = turn.recv() else { return Ok(()) };
        if size.map_err(|error| bad_line(lines.number, &format!("cannot be read: {error}")))? == 0 {
            return lines.finish();
        }
        parsed.iter().try_for_each(|line| lines.add(line, &references))?;
        lines.begun.extend(rest, lines.max_bytes, lines.number)?;
        _ = pass_on.send(lines);
        spare = recycled(parsed);
    }
}

fn read_some(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match input.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// A piece of a block, up to and with a line break.
struct Line<'a> {
    text: &'a [u8],
    /// If it is by itself a line as Ruby writes it.
    fields: Option<Fields<'a>>,
    references: Range<usize>,
}

/// An empty list in the same memory, which borrows nothing from the old block.
fn recycled<'a>(lines: Vec<Line>) -> Vec<Line<'a>> {
    lines.into_iter().map_while(|_| None).collect()
}

/// Gives what follows the last line break.
fn parse<'a>(block: &'a [u8], lines: &mut Vec<Line<'a>>, references: &mut Vec<u64>) -> Result<&'a [u8]> {
    references.clear();
    let mut start = 0;
    for end in memchr_iter(b'\n', block) {
        let first = references.len();
        let fields = Fields::parse(&block[start..end], |address| references.try_push(address).ok());
        lines.try_push(Line { text: &block[start..=end], fields, references: first..references.len() })?;
        start = end + 1;
    }
    Ok(&block[start..])
}

/// How far the file has been added.
struct Lines<'a> {
    collector: &'a mut Collector,
    max_bytes: usize,
    begun: Begun,
    number: u64,
}

impl Lines<'_> {
    /// A line that cannot be read is tried again with the next one joined on, if the break may be a part of it.
    #[inline]
    fn add(&mut self, line: &Line, references: &[u64]) -> Result<()> {
        match &line.fields {
            Some(fields) if self.begun.text.is_empty() && line.text.len() <= self.max_bytes => {
                self.collector.add_fields(fields, references[line.references.clone()].iter().copied())?;
            }
            _ => {
                self.begun.extend(line.text, self.max_bytes, self.number)?;
                if self.add_begun()? {
                    self.begun = Begun::default();
                } else if !self.begun.may_go_on() {
                    return Err(bad_line(self.number + 1 - self.begun.breaks, FOREIGN));
                }
            }
        }
        self.number += 1;
        Ok(())
    }

    /// Says whether it could be read.
    #[cold]
    fn add_begun(&mut self) -> Result<bool> {
        let (line, collector) = (self.begun.text.trim_ascii(), &mut *self.collector);
        Ok(line.is_empty()
            || collector.add(line)?
            || json::add_line(line, collector)?
            || fields::without_method(line)?.map_or(Ok(false), |mended| collector.add(&mended))?)
    }

    fn finish(mut self) -> Result<()> {
        match self.add_begun()? {
            true => Ok(()),
            false if self.begun.has_second_object() => Err(bad_line(self.number - self.begun.breaks, FOREIGN)),
            false => Err(ends_in_line(self.number)),
        }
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
