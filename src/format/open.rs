//! Reads a heap from a stream of any supported kind: a saved heap or a dump, gzipped or not. It never seeks.

#[cfg(test)]
mod tests;

use super::{dump, saved};
use crate::heap::Heap;
use crate::{Cancel, Error, Result};
use flate2::bufread::MultiGzDecoder;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::sync::atomic::{AtomicU64, Ordering};

/// The most that a stream may hold once it is unpacked, which is a dump of about 300 million objects.
const MAX_UNPACKED_BYTES: u64 = 64 << 30;
const BUFFER_BYTES: usize = 256 << 10;
/// One byte is enough to choose a reader, which then checks the rest.
const GZIP_START: u8 = 0x1f;

/// `modified_at` is the file's Unix time, which stands in for a dump's own. `progress` counts the bytes taken from
/// `input`, for another thread to show.
pub fn read(input: impl Read + Send, modified_at: Option<f64>, progress: &AtomicU64, cancel: &Cancel) -> Result<Heap> {
    read_within(MAX_UNPACKED_BYTES, input, modified_at, progress, cancel)
}

fn read_within(
    limit: u64,
    input: impl Read + Send,
    modified_at: Option<f64>,
    progress: &AtomicU64,
    cancel: &Cancel,
) -> Result<Heap> {
    Meter::watch(input, progress, limit, cancel, |input| {
        if input.fill_buf()?.first() != Some(&GZIP_START) {
            return read_plain(input, modified_at, cancel);
        }
        let unpacked = MultiGzDecoder::new(input);
        Meter::watch(unpacked, &AtomicU64::new(0), limit, cancel, |input| read_plain(input, modified_at, cancel))
    })
}

fn read_plain(input: &mut (impl BufRead + Send), modified_at: Option<f64>, cancel: &Cancel) -> Result<Heap> {
    match input.fill_buf()?.first() {
        None => Err(Error::BadFile("the file is empty".into())),
        Some(&first) if first == saved::MAGIC[0] => saved::read(input, cancel),
        Some(_) => dump::read(input, cancel).map(|heap| heap.with_time(modified_at)),
    }
}

/// Counts and limits a stream. It keeps its own failure, which reaches the readers above it only as an I/O error.
struct Meter<'a, R> {
    input: R,
    total: &'a AtomicU64,
    limit: u64,
    cancel: &'a Cancel,
    failure: Option<Error>,
}

impl<'a, R: Read> Meter<'a, R> {
    fn watch(
        input: R,
        total: &'a AtomicU64,
        limit: u64,
        cancel: &'a Cancel,
        read: impl FnOnce(&mut BufReader<Self>) -> Result<Heap>,
    ) -> Result<Heap> {
        let mut input = BufReader::with_capacity(BUFFER_BYTES, Self { input, total, limit, cancel, failure: None });
        let heap = read(&mut input);
        cancel.check()?;
        input.into_inner().failure.map_or(heap, Err)
    }

    fn take(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let size = loop {
            self.cancel.check()?;
            match self.input.read(buffer) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                result => break result.map_err(explain)?,
            }
        };
        if self.total.fetch_add(size as u64, Ordering::Relaxed) + size as u64 > self.limit {
            return Err(Error::BadFile(format!("the file unpacks to more than the limit of {} GB", self.limit >> 30)));
        }
        Ok(size)
    }
}

impl<R: Read> Read for Meter<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.take(buffer).map_err(|failure| {
            self.failure.get_or_insert(failure);
            ErrorKind::Other.into()
        })
    }
}

fn explain(cause: io::Error) -> Error {
    Error::BadFile(match cause.kind() {
        _ if cause.raw_os_error().is_some() => format!("cannot be read ({cause})"),
        ErrorKind::UnexpectedEof => "the gzip file is cut off".into(),
        _ => format!("the gzip file is damaged: {cause}"),
    })
}
