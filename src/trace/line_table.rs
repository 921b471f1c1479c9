//! A file's lines, apart from its spans, with each name spelled once.

use super::column::Column;
use super::line::Line;
use super::names::Quoted;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// It has a row for each line. The rows are in the order of the spans: endpoints by name, an endpoint's first requests
/// after its others, and parents before their children.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LineTable<'a> {
    #[serde(borrow)]
    names: Vec<Quoted<'a>>,
    /// How many rows each span has.
    counts: Column,
    /// These three are places in `names`, from 1. A line with no app site has 0.
    sites: Column,
    app_sites: Column,
    classes: Column,
    weights: Column,
    /// Empty if no line has any.
    #[serde(default, skip_serializing_if = "Column::is_empty")]
    bytes: Column,
}

/// Gives out a table's lines, span by span.
#[derive(Default)]
pub(super) struct Rows<'a> {
    table: Option<&'a LineTable<'a>>,
    spans_done: usize,
    rows_done: usize,
}

impl<'a> LineTable<'a> {
    pub fn of(spans: impl Iterator<Item = &'a [Line]>) -> Self {
        let (mut table, mut places) = (Self::default(), FxHashMap::default());
        let mut place = |name: &'a str| {
            *places.entry(name).or_insert_with(|| {
                table.names.push(Quoted(name.into()));
                table.names.len() as u64
            })
        };
        for lines in spans {
            table.counts.0.push(lines.len() as u64);
            for line in lines {
                table.sites.0.push(place(&line.site));
                table.app_sites.0.push(line.app_site.as_deref().map_or(0, &mut place));
                table.classes.0.push(place(&line.class));
                table.weights.0.push(line.weight);
                table.bytes.0.push(line.bytes);
            }
        }
        if table.bytes.0.iter().all(|&bytes| bytes == 0) {
            table.bytes.0.clear();
        }
        table
    }

    /// Its rows, if it has them for just so many spans, and has every name that they use.
    pub fn rows(&'a self, spans: usize) -> Option<Rows<'a>> {
        let rows = self.counts.0.iter().try_fold(0_u64, |sum, &count| sum.checked_add(count))?;
        let is_whole = |column: &Column| column.0.len() as u64 == rows;
        let has_names = |(column, least): (&Column, u64)| {
            is_whole(column) && column.0.iter().all(|place| (least..=self.names.len() as u64).contains(place))
        };
        let fits = spans == self.counts.0.len()
            && [(&self.sites, 1), (&self.app_sites, 0), (&self.classes, 1)].into_iter().all(has_names)
            && is_whole(&self.weights)
            && (is_whole(&self.bytes) || self.bytes.is_empty());
        fits.then(|| Rows { table: Some(self), ..Rows::default() })
    }

    fn lines(&self, rows: Range<usize>) -> impl Iterator<Item = Line<&str>> {
        let name = |place: u64| &*self.names[place as usize - 1];
        rows.map(move |row| Line {
            site: name(self.sites.0[row]),
            app_site: Some(self.app_sites.0[row]).filter(|&place| place > 0).map(name),
            class: name(self.classes.0[row]),
            weight: self.weights.0[row],
            bytes: self.bytes.0.get(row).copied().unwrap_or(0),
        })
    }
}

impl<'a> Rows<'a> {
    /// `None` if there is no table, so that the spans have their own lines.
    pub fn of_next_span(&mut self) -> Option<impl Iterator<Item = Line<&'a str>> + use<'a>> {
        let (table, from) = (self.table?, self.rows_done);
        self.rows_done += table.counts.0[self.spans_done] as usize;
        self.spans_done += 1;
        Some(table.lines(from..self.rows_done))
    }
}
