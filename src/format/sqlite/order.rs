//! The orders in which the large tables and their indexes are written.

use crate::{Cancel, Result, try_collect, try_filled};

/// The positions below `count` that have a key, by key and then by position. Every key is below `keys`.
pub(super) fn by_key(
    count: usize,
    keys: usize,
    key: impl Fn(u32) -> Option<usize>,
    cancel: &Cancel,
) -> Result<Vec<u32>> {
    let keyed = || (0..count as u32).filter_map(|position| Some((key(position)?, position)));
    let mut starts = try_filled(0_u32, keys + 1)?;
    keyed().try_for_each(|(key, _)| cancel.check().map(|()| starts[key + 1] += 1))?;
    (0..keys).for_each(|key| starts[key + 1] += starts[key]);
    let mut order = try_filled(0, starts[keys] as usize)?;
    for (key, position) in keyed() {
        cancel.check()?;
        order[starts[key] as usize] = position;
        starts[key] += 1;
    }
    Ok(order)
}

/// Distinct names in SQLite's order, which is that of their bytes.
pub(super) struct Names<'a> {
    pub sorted: Vec<&'a str>,
    /// For each name that was given, its place in `sorted`.
    pub places: Vec<u32>,
}

impl<'a> Names<'a> {
    pub fn new(names: impl Iterator<Item = &'a str> + Clone) -> Result<Self> {
        let mut sorted = try_collect(names.clone())?;
        sorted.sort_unstable();
        sorted.dedup();
        let places = try_collect(names.map(|name| sorted.partition_point(|&other| other < name) as u32))?;
        Ok(Self { sorted, places })
    }
}
