//! What grew steadily through a run, from the ages of the sampled blocks that are left at its end.
//!
//! A holder that keeps growing has blocks from every span of the time. A table that was built once has only old ones, and
//! a queue or a full cache only young ones. So one walk is enough, and no GC is needed.

use super::holders::Naming;
use crate::Result;
use crate::growth::keeps_growing;
use crate::heap::NodeId;
use crate::native::Block;
use crate::site::SiteId;
use serde::Serialize;
use std::collections::BTreeMap;

const SPANS: usize = 10;
/// Less than one part in this many of the peak, or than these bytes, has too few samples for a trend.
const LEAST_PARTS: u64 = 50;
const LEAST_BYTES: u64 = 1 << 20;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Growth<S> {
    pub path: String,
    pub class_name: String,
    /// Of what it holds at the end, the bytes that had been made by the start and by the end of each span.
    pub series: Vec<u64>,
    /// The line that made most of them.
    pub site: Option<S>,
}

/// The serial of the last block of each equal span of the time.
pub struct Spans([u64; SPANS]);

impl Spans {
    /// `serials` are the newest block's, at even steps from the start to the end.
    pub fn new(serials: &[u64]) -> Self {
        let end = |span: usize| serials[..((span + 1) * serials.len()).div_ceil(SPANS)].last().copied().unwrap_or(0);
        Self(std::array::from_fn(end))
    }

    pub fn is_early(&self, serial: u64) -> bool {
        self.of(serial) < SPANS / 2
    }

    fn of(&self, serial: u64) -> usize {
        self.0.partition_point(|&end| end < serial).min(SPANS - 1)
    }
}

/// Largest first. Each of `held` is a block with its object.
pub fn growth(naming: &Naming, held: &[(NodeId, &Block)], spans: &Spans, peak: u64) -> Result<Vec<Growth<SiteId>>> {
    let objects: Vec<_> = held.iter().map(|&(node, block)| (node, block.weight)).collect();
    let mut found = Vec::new();
    for (holder, members) in naming.divide(&objects)? {
        let (mut series, mut sites) = (vec![0; SPANS + 1], BTreeMap::<_, u64>::new());
        for block in members.into_iter().map(|member| held[member].1) {
            series[spans.of(block.serial) + 1..].iter_mut().for_each(|sum| *sum += block.weight);
            *sites.entry(block.caller.site.map(|site| site.0)).or_default() += block.weight;
        }
        if series[SPANS] >= (peak / LEAST_PARTS).max(LEAST_BYTES) && is_steady(&series) {
            let site = sites.into_iter().max_by_key(|&(_, bytes)| bytes).and_then(|(site, _)| site.map(SiteId));
            found.push(Growth { path: holder.path, class_name: holder.class_name, series, site });
        }
    }
    found.sort_by_key(|growth| std::cmp::Reverse(growth.series[SPANS]));
    Ok(found)
}

/// The first half of a run may all go to its boot, and the last span to writing its result.
fn is_steady(series: &[u64]) -> bool {
    let gains_late = series[SPANS / 2 - 1..SPANS].windows(2).all(|pair| pair[1] > pair[0]);
    gains_late && keeps_growing(&series[..SPANS].iter().map(|&bytes| bytes as i64).collect::<Vec<_>>())
}
