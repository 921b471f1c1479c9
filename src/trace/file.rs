//! The files that hold [`Totals`].

use super::line_table::{LineTable, Rows};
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
        Ok(stored)
    }

    /// It adds all or nothing.
    fn add_to(&self, totals: &mut Totals) -> Result<()> {
        let rows = self.lines.as_ref().map_or(Some(Rows::default()), |table| table.rows(spans(&self.endpoints).len()));
        let mut rows = rows.ok_or_else(|| Error::BadFile("it is damaged: its lines do not fit its spans".into()))?;
        totals.add(self.period, [&self.notes, &self.rubies], &self.endpoints, &mut rows);
        Ok(())
    }
}

impl Totals {
    pub fn to_json(&self) -> Result<String> {
        let lines = LineTable::of(spans(&self.endpoints).into_iter().map(|span| &*span.lines));
        serde_json::to_string(&Written { format: FORMAT, version: VERSION, revision: REVISION, totals: self, lines })
            .map_err(|error| Error::BadFile(error.to_string()))
    }

    pub fn from_json(text: &str) -> Result<Self> {
        let mut totals = Self::default();
        Stored::parse(text)?.add_to(&mut totals)?;
        Ok(totals)
    }

    /// The sum of the files that overlap `range`, which is in Unix times. A file that is not as heapscope wrote it is
    /// left out, and has `None`.
    pub fn of_files(paths: &[PathBuf], range: (f64, f64), cancel: &Cancel) -> Result<(Self, Vec<Option<FileRead>>)> {
        let (mut totals, mut text) = (Self::default(), String::new());
        let reads = paths.iter().map(|path| cancel.check().map(|()| totals.add_file(path, range, &mut text)));
        let reads = reads.collect::<Result<_>>()?;
        Ok((totals, reads))
    }

    /// `text` is one buffer for all files, or the system would clear new pages for each.
    fn add_file(&mut self, path: &Path, (since, till): (f64, f64), text: &mut String) -> Option<FileRead> {
        fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
        text.clear();
        File::open(path).ok()?.read_to_string(text).ok()?;
        let stored = Stored::parse(text).ok()?;
        let ended_at = stored.period.filter(|&(from, to)| to >= since && from <= till).map(|period| period.1);
        ended_at.map(|_| stored.add_to(self)).transpose().ok()?;
        Some(FileRead { ended_at, replaces: stored.replaces })
    }
}

/// In the order of a [`LineTable`], which is that in which they are merged.
fn spans<N>(endpoints: &BTreeMap<N, Endpoint<N>>) -> Vec<&Span<N>> {
    let mut spans = Vec::new();
    endpoints.values().flat_map(Endpoint::parts).for_each(|(_, part)| part.spans.visit(&mut |span| spans.push(span)));
    spans
}
