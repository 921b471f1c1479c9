use super::batch::{self, Batch};
use crate::heap::{ClassTotal, EdgeKind, Heap, Kind, PathTable, PathTree, Via};
use crate::{Cancel, Error, Result, try_collect, try_filled};
use serde::{Deserialize, Serialize};

/// What lies on one path. Capacity grows in jumps and length does not, so length is what shows a trend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Amount {
    pub count: u64,
    pub bytes: u64,
    pub length: u64,
    /// Inline and call caches. Merely running code makes them, so they are in no other figure.
    #[serde(default)]
    pub caches: u64,
}

/// A heap reduced to an amount for each path. It is all that is kept from one cycle to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub(super) table: PathTable,
    pub(super) amounts: Vec<Amount>,
    /// What was made in the window before the capture.
    #[serde(skip)]
    pub(super) batches: Vec<Batch>,
}

impl Profile {
    pub fn new(heap: &Heap, tree: &PathTree, cancel: &Cancel) -> Result<Self> {
        let table = tree.table();
        let mut amounts = try_filled(Amount::default(), table.len())?;
        for (node, path) in tree.held() {
            cancel.check()?;
            let amount = &mut amounts[path.index()];
            amount.count += 1;
            amount.bytes += heap.bytes(node);
            amount.length += u64::from(heap.length(node));
        }
        for (path, amount) in table.ids().zip(&mut amounts) {
            match table.class(path).kind {
                Kind::Cache if table.step(path).via != Via::Edge(EdgeKind::Method) => {
                    *amount = Amount { caches: amount.count, ..Amount::default() };
                }
                Kind::Cache | Kind::Code => amount.length = 0,
                Kind::Native if table.is_code_wrapper(path) => *amount = Amount::default(),
                _ => {}
            }
        }
        for (structure, link) in table.links() {
            amounts[structure.index()].length += amounts[link.index()].count;
        }
        let lines = heap.lines();
        let batches = batch::batches(heap, tree, (&lines.sites, &lines.sources), lines.objects.iter().copied())?;
        Ok(Self { table: table.try_clone()?, amounts, batches })
    }

    pub fn try_clone(&self) -> Result<Self> {
        let (amounts, batches) =
            (try_collect(self.amounts.iter().copied())?, try_collect(self.batches.iter().cloned())?);
        Ok(Self { table: self.table.try_clone()?, amounts, batches })
    }

    pub fn from_json(text: &str) -> Result<Self> {
        /// Far above any real heap, and low enough that no sum over paths overflows.
        const MAX_AMOUNT: u64 = 1 << 44;
        let profile: Self = serde_json::from_str(text).map_err(|error| Error::Inconsistent(error.to_string()))?;
        profile.table.check_integrity()?;
        let total = |sum: u64, it: &Amount| sum.saturating_add(it.count | it.bytes | it.length | it.caches);
        if profile.amounts.len() != profile.table.len() || profile.amounts.iter().fold(0, total) > MAX_AMOUNT {
            return Err(Error::Inconsistent("a profile's amounts do not match its paths".into()));
        }
        Ok(profile)
    }

    /// The objects that the program holds, by class. Unlike a walk of the heap's pages, it includes no garbage.
    pub fn census(&self) -> Vec<ClassTotal> {
        let classes = self.table.classes().iter();
        let mut rows: Vec<_> = classes.map(|class| ClassTotal { class: class.clone(), count: 0, bytes: 0 }).collect();
        for (path, amount) in self.table.ids().zip(&self.amounts) {
            let row = &mut rows[self.table.class_id(path).index()];
            row.count += amount.count;
            row.bytes += amount.bytes;
        }
        rows.retain(|row| row.count > 0 && row.class.kind != Kind::Cache);
        rows
    }
}
