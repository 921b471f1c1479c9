//! The files that hold [`Totals`].

use super::line_pool::LinePool;
use super::line_table::LineTable;
use super::names::Quoted;
use super::{Endpoint, Span, Totals};
use crate::{Cancel, Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const FORMAT: &str = "heapscope-traces";
const VERSION: u64 = 1;
/// No revision changes what a key means or drops one that is required, so a reader of an earlier one can use the file.
const REVISION: u64 = 4;

/// Several times what the largest totals come to.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Serialize)]
struct Written<'a> {
    format: &'a str,
    version: u64,
    revision: u64,
    #[serde(flatten)]
    totals: &'a Totals,
    lines: LineTable<'a>,
}

#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

/// A file as it stands in its text. Serde would copy all of it to flatten a [`Header`] into this.
#[derive(Deserialize)]
struct Stored<'a> {
    format: Option<String>,
    version: Option<u64>,
    revision: Option<u64>,
    #[serde(default)]
    replaces: Vec<String>,
    period: Option<(f64, f64)>,
    notes: BTreeSet<String>,
    #[serde(default)]
    rubies: BTreeSet<String>,
    #[serde(borrow)]
    endpoints: BTreeMap<Quoted<'a>, Endpoint<Quoted<'a>>>,
    /// Before revision 4, each span has its own.
    #[serde(borrow)]
    lines: Option<LineTable<'a>>,
}

/// What was done with one file of a sum.
#[derive(Debug, PartialEq, Serialize)]
pub struct FileRead {
    /// When its last request ended. `None` if it has none in the range, and so was left out.
    pub ended_at: Option<f64>,
    /// The names of the windows that it was merged from.
    pub replaces: Vec<String>,
}

/// The files that were read so far.
#[derive(Default)]
struct Sum {
    totals: Totals,
    pool: LinePool,
}

impl Header {
    fn check(self) -> Result<()> {
        match self.version.filter(|_| self.format.as_deref() == Some(FORMAT)) {
            Some(VERSION) => Ok(()),
            Some(version) if version > VERSION => {
                Err(Error::BadFile(format!("it has format {version}, and this heapscope reads up to {VERSION}")))
            }
            _ => Err(Error::BadFile("it is not a file of traces".into())),
        }
    }
}

impl<'a> Stored<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let bad = |error: serde_json::Error| {
            let cause =
                if error.is_eof() { "it is empty or cut off".into() } else { format!("it is damaged: {error}") };
            Error::BadFile(cause)
        };
        // Another kind of file does not fit either, and its header is the better reason.
        let mut stored: Self = serde_json::from_str(text).or_else(|error| {
            serde_json::from_str::<Header>(text).map_err(bad)?.check()?;
            Err(bad(error))
        })?;
        Header { format: stored.format.take(), version: stored.version }.check()?;
        if stored.revision.is_none() {
            stored.endpoints.values_mut().for_each(Endpoint::assume_spread);
        }
        if stored.lines.as_ref().is_some_and(|table| !table.fits(spans(&stored.endpoints).len())) {
            return Err(Error::BadFile("it is damaged: its lines do not fit its spans".into()));
        }
        Ok(stored)
    }
}

impl Sum {
    fn add(&mut self, stored: &mut Stored) {
        self.pool.take(&mut stored.endpoints, stored.lines.get_or_insert_default());
        self.totals.add(stored.period, [&stored.notes, &stored.rubies], &stored.endpoints);
        if self.pool.is_full() {
            std::mem::take(&mut self.pool).pour_into(&mut self.totals);
        }
    }

    /// `text` is one buffer for all files, or the system would clear new pages for each.
    fn add_file(&mut self, path: &Path, (since, till): (f64, f64), text: &mut String) -> Option<FileRead> {
        fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
        text.clear();
        File::open(path).ok()?.read_to_string(text).ok()?;
        let mut stored = Stored::parse(text).ok()?;
        let ended_at = stored.period.filter(|&(from, to)| to >= since && from <= till).map(|period| period.1);
        ended_at.inspect(|_| self.add(&mut stored));
        Some(FileRead { ended_at, replaces: stored.replaces })
    }

    fn finish(mut self) -> Totals {
        self.pool.pour_into(&mut self.totals);
        self.totals
    }
}

impl Totals {
    pub fn to_json(&self) -> Result<String> {
        let lines = LineTable::of(spans(&self.endpoints).into_iter().map(|span| &*span.lines));
        serde_json::to_string(&Written { format: FORMAT, version: VERSION, revision: REVISION, totals: self, lines })
            .map_err(|error| Error::BadFile(error.to_string()))
    }

    pub fn from_json(text: &str) -> Result<Self> {
        let mut sum = Sum::default();
        sum.add(&mut Stored::parse(text)?);
        Ok(sum.finish())
    }

    /// The sum of the files that overlap `range`, which is in Unix times. A file that is not as heapscope wrote it is
    /// left out, and has `None`.
    pub fn of_files(paths: &[PathBuf], range: (f64, f64), cancel: &Cancel) -> Result<(Self, Vec<Option<FileRead>>)> {
        let (mut sum, mut text) = (Sum::default(), String::new());
        let reads = paths.iter().map(|path| cancel.check().map(|()| sum.add_file(path, range, &mut text)));
        let reads = reads.collect::<Result<_>>()?;
        Ok((sum.finish(), reads))
    }
}

/// In the order of a [`LineTable`].
fn spans<N>(endpoints: &BTreeMap<N, Endpoint<N>>) -> Vec<&Span<N>> {
    let mut spans = Vec::new();
    endpoints.values().flat_map(Endpoint::parts).for_each(|(_, part)| part.spans.visit(&mut |span| spans.push(span)));
    spans
}
