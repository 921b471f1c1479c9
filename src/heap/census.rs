//! Counts objects by class.

use super::{Class, Heap, Kind, PathTree};
use crate::{Cancel, Result, try_collect};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// One row of a census: a class's instances and their own bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassTotal {
    pub class: Class,
    pub count: u64,
    pub bytes: u64,
}

/// The same for all classes of one name, as a reader sees them.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct NameTotal<'a> {
    pub name: &'a str,
    pub count: u64,
    pub shallow_bytes: u64,
}

/// The objects that the program holds.
pub fn census(heap: &Heap, paths: &PathTree, cancel: &Cancel) -> Result<Vec<ClassTotal>> {
    let mut rows = try_collect(heap.classes().iter().cloned().map(|class| ClassTotal { class, count: 0, bytes: 0 }))?;
    for (node, _) in paths.held() {
        cancel.check()?;
        let row = &mut rows[heap.class_id(node).index()];
        row.count += 1;
        row.bytes += heap.bytes(node);
    }
    rows.retain(|row| row.count > 0);
    Ok(rows)
}

/// In the census's order, and without the caches.
pub fn by_name(census: &[ClassTotal]) -> Vec<NameTotal<'_>> {
    let (mut totals, mut positions) = (Vec::new(), FxHashMap::default());
    for row in census.iter().filter(|row| row.class.kind != Kind::Cache) {
        let name = row.class.name.as_str();
        let position = *positions.entry(name).or_insert_with(|| {
            totals.push(NameTotal { name, count: 0, shallow_bytes: 0 });
            totals.len() - 1
        });
        totals[position].count += row.count;
        totals[position].shallow_bytes += row.bytes;
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::PathOptions;
    use crate::heap::sketch::Sketch;

    #[test]
    fn counts_what_is_held_without_garbage_or_caches() {
        let mut sketch = Sketch::new();
        let orders = sketch.constant("ORDERS", "Array");
        sketch.set_bytes(orders, 1000);
        for class in ["Order", "Order", "(callcache)"] {
            sketch.child(orders, "[*]", class);
        }
        sketch.add("Order");
        let (heap, cancel) = (sketch.heap(), Cancel::default());
        let census = census(&heap, &PathTree::new(&heap, &PathOptions::default(), &cancel).unwrap(), &cancel).unwrap();
        let rows: Vec<_> = by_name(&census).iter().map(|row| (row.name, row.count, row.shallow_bytes)).collect();
        assert_eq!(rows, [("Class", 1, 40), ("Array", 1, 1000), ("Order", 2, 80)]);
    }
}
