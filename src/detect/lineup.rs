//! Lines up several samples' tables of classes or sites by name.

use crate::aside;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use std::borrow::Cow;

/// One sample's objects and bytes for each name.
#[derive(Debug, Deserialize)]
pub struct Table<'a> {
    pub rows: Vec<(Cow<'a, str>, i64, i64)>,
    /// It has only the largest rows, as a slim snapshot does.
    pub is_cut: bool,
}

#[derive(Debug)]
pub struct ClassSeries {
    pub name: String,
    pub counts: Vec<i64>,
    pub bytes: Vec<i64>,
}

/// A series for each name, in order of first sight. A name that a full table lacks has no objects there. One that a cut
/// table lacks has an unknown number, and so has no series.
pub fn line_up(tables: &[&Table]) -> Vec<ClassSeries> {
    let (mut all, mut positions) = (Vec::<(ClassSeries, usize)>::new(), FxHashMap::default());
    for (index, table) in tables.iter().enumerate() {
        for (name, count, bytes) in &table.rows {
            let position = *positions.entry(name).or_insert_with(|| {
                let zeros = vec![0; tables.len()];
                all.push((ClassSeries { name: name.to_string(), counts: zeros.clone(), bytes: zeros }, 0));
                all.len() - 1
            });
            let (series, in_cut_tables) = &mut all[position];
            (series.counts[index], series.bytes[index]) = (*count, *bytes);
            *in_cut_tables += usize::from(table.is_cut);
        }
    }
    let cut_tables = tables.iter().filter(|table| table.is_cut).count();
    all.into_iter().filter(|(_, in_cut_tables)| *in_cut_tables == cut_tables).map(|(series, _)| series).collect()
}

/// Whether only some of the tables count bytes. HeapScope 0.7's lightweight snapshots give every class 0.
pub fn lacks_bytes(tables: &[&Table]) -> bool {
    let lacks = |table: &&Table| table.rows.iter().any(|row| row.1 > 0) && table.rows.iter().all(|row| row.2 == 0);
    tables.iter().any(lacks) && !tables.iter().all(lacks)
}

/// The samples' `totals` of bytes, without the call caches that merely running code has added since the first.
pub fn less_call_caches(totals: impl Iterator<Item = i64>, classes: &[ClassSeries]) -> Vec<i64> {
    let names = aside::call_cache_classes();
    let holders: Vec<_> = classes.iter().filter(|class| names.contains(&class.name.as_str())).collect();
    let less = |(index, total): (usize, i64)| {
        let unchanged = holders.iter().filter(|class| class.counts[index] == class.counts[0]);
        unchanged.fold(total, |total, class| total.saturating_sub(class.bytes_gained(index)))
    };
    totals.enumerate().map(less).collect()
}

impl ClassSeries {
    pub fn bytes_gained(&self, index: usize) -> i64 {
        self.bytes[index].saturating_sub(self.bytes[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(rows: &[(&'static str, i64, i64)], is_cut: bool) -> Table<'static> {
        Table { rows: rows.iter().map(|&(name, count, bytes)| (name.into(), count, bytes)).collect(), is_cut }
    }

    fn counts(tables: &[&Table]) -> Vec<(String, Vec<i64>)> {
        line_up(tables).into_iter().map(|series| (series.name, series.counts)).collect()
    }

    #[test]
    fn a_missing_name_has_no_objects_unless_its_table_is_cut() {
        let first = table(&[("Order", 5, 200), ("Gone", 3, 120)], false);
        let [full, cut] = [false, true].map(|is_cut| table(&[("New", 1, 40), ("Order", 7, 280)], is_cut));
        let [order, gone, new] =
            [("Order", [5, 7, 5]), ("Gone", [3, 0, 3]), ("New", [0, 1, 0])].map(|it| (it.0.to_owned(), it.1.to_vec()));
        assert_eq!(counts(&[&first, &full, &first]), [order.clone(), gone, new.clone()]);
        assert_eq!(counts(&[&first, &cut, &first]), [order, new]);
    }

    #[test]
    fn classes_that_only_get_larger_have_gained_call_caches() {
        let tables = [(2, 100), (2, 130), (3, 200)].map(|(count, bytes)| table(&[("Class", count, bytes)], false));
        assert_eq!(less_call_caches([1000, 1030, 1100].into_iter(), &line_up(&tables.each_ref())), [1000, 1000, 1100]);
    }
}
