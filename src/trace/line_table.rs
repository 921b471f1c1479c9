//! A file's lines, apart from its spans, with each name spelled once.

use super::column::Column;
use super::line::Line;
use super::names::Quoted;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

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

/// A line whose site, app site and class are numbers.
pub(super) struct Row {
    pub names: (u32, u32, u32),
    pub weight: u64,
    pub bytes: u64,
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

    /// Whether it has rows for just so many spans, and every name that they use.
    pub fn fits(&self, spans: usize) -> bool {
        let rows = self.counts.0.iter().try_fold(0_u64, |sum, &count| sum.checked_add(count));
        let is_whole = |column: &Column| Some(column.0.len() as u64) == rows;
        let has_names = |(column, least): (&Column, u64)| {
            is_whole(column) && column.0.iter().all(|place| (least..=self.names.len() as u64).contains(place))
        };
        spans == self.counts.0.len()
            && [(&self.sites, 1), (&self.app_sites, 0), (&self.classes, 1)].into_iter().all(has_names)
            && is_whole(&self.weights)
            && (is_whole(&self.bytes) || self.bytes.is_empty())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    pub fn rows_by_span(&self) -> impl Iterator<Item = impl Iterator<Item = Row>> {
        self.counts.0.iter().scan(0, move |end, &count| {
            let start = std::mem::replace(end, *end + count as usize);
            Some((start..*end).map(move |row| Row {
                names: (self.sites.0[row] as u32, self.app_sites.0[row] as u32, self.classes.0[row] as u32),
                weight: self.weights.0[row],
                bytes: self.bytes.0.get(row).copied().unwrap_or(0),
            }))
        })
    }
}
