//! Groups the slots into what a person would release, and measures what each group keeps.

use super::copies::{Generation, Old};
use super::slots::Slot;
use super::{Keeper, OldCode};
use crate::heap::{Heap, Kind, NodeId};
use crate::{Cancel, Result, TryPush, try_collect};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How a path enters a collection.
const ENTRIES: [&str; 2] = [".keys[*]", "[*]"];

/// The old code that some references lead to. Other references may lead to it too.
#[derive(Debug, Default)]
pub struct Kept {
    pub generations: BTreeSet<Generation>,
    /// Each name with its number of copies. The most copied come first, and among those the ones that are held directly.
    pub copies: Vec<(String, usize)>,
    pub objects: u64,
    pub bytes: u64,
}

#[derive(Debug)]
pub struct Pin {
    pub path: String,
    pub stable_path: String,
    pub keeper: Keeper,
    /// The paths of its references, those with the most first.
    pub slots: Vec<String>,
    /// For each reference, the object that was made along with it, with its size.
    pub entries: Vec<(NodeId, u64)>,
    pub kept: Kept,
}

impl Pin {
    /// The slots that its path does not already name.
    pub fn deeper_slots(&self) -> impl Iterator<Item = &String> {
        self.slots.iter().filter(|slot| variable(slot) != self.path)
    }
}

pub(super) fn gather(heap: &Heap, slots: Vec<Slot>, living: &[bool], old: &Old, cancel: &Cancel) -> Result<OldCode> {
    let variables: BTreeSet<_> =
        slots.iter().filter(|it| it.keeper == Keeper::Program).map(|it| variable(&it.stable_path)).collect();
    let mut groups: BTreeMap<&str, Vec<&Slot>> = BTreeMap::new();
    for slot in &slots {
        let name = match slot.keeper {
            Keeper::Program => outermost(&slot.stable_path, &variables),
            Keeper::VmTable => slot.path.split_inclusive('>').next().unwrap_or_default(),
            keeper => keeper.table().unwrap_or_default(),
        };
        groups.entry(name).or_default().try_push(slot)?;
    }
    let mut pins = Vec::new();
    for (name, mut members) in groups {
        members.sort_by_key(|slot| (Reverse(slot.references.len()), &slot.path));
        let own = members.iter().find(|slot| slot.keeper == Keeper::Program && variable(&slot.stable_path) == name);
        let mut seen = BTreeSet::new();
        pins.try_push(Pin {
            path: own.map_or(name, |slot| variable(&slot.path)).into(),
            stable_path: name.into(),
            keeper: members[0].keeper,
            slots: try_collect(members.iter().filter(|slot| seen.insert(&slot.path)).map(|slot| slot.path.clone()))?,
            entries: try_collect(members.iter().flat_map(|slot| &slot.references).filter_map(|&it| entry(heap, it)))?,
            kept: kept(heap, members.iter().copied(), living, old, cancel)?,
        })?;
    }
    Ok(OldCode { kept: kept(heap, slots.iter(), living, old, cancel)?, pins })
}

/// An instance or a block is made where it is stored. A class is not, but what has it may be, as `include` makes a proxy.
fn entry(heap: &Heap, (owner, target): (Option<NodeId>, NodeId)) -> Option<(NodeId, u64)> {
    let node = if heap.class(target).kind == Kind::Module { owner? } else { target };
    (heap.class(node).kind != Kind::Cache).then(|| (node, heap.bytes(node)))
}

/// The path without its last steps into collections.
fn variable(path: &str) -> &str {
    let shorter = ENTRIES.iter().find_map(|entry| path.strip_suffix(entry)).filter(|it| !it.ends_with("Thread.list"));
    shorter.map_or(path, variable)
}

/// A collection that has a slot of its own also takes those that lie deeper in its entries.
fn outermost<'a>(path: &'a str, variables: &BTreeSet<&str>) -> &'a str {
    let mut collections = path.match_indices("[*]").map(|(at, entry)| variable(&path[..at + entry.len()]));
    collections.find(|it| variables.contains(it)).unwrap_or_else(|| variable(path))
}

fn kept<'a>(
    heap: &Heap,
    slots: impl Iterator<Item = &'a Slot>,
    living: &[bool],
    old: &Old,
    cancel: &Cancel,
) -> Result<Kept> {
    let mut seen = try_collect(living.iter().copied())?;
    let mut is_new = |node: &NodeId| !std::mem::replace(&mut seen[node.index()], true);
    let mut queue = Vec::new();
    slots
        .flat_map(|slot| slot.references.iter().map(|&(_, to)| to))
        .filter(&mut is_new)
        .try_for_each(|it| queue.try_push(it))?;
    let (mut kept, mut names, mut next) = (Kept::default(), BTreeMap::new(), 0);
    while let Some(&node) = queue.get(next) {
        cancel.check()?;
        if heap.class(node).kind != Kind::Cache {
            kept.objects += 1;
            kept.bytes += heap.bytes(node);
        }
        if let Some((&generation, name)) = old.get(&node).zip(heap.module_name(node)) {
            kept.generations.insert(generation);
            names.entry(name).or_insert((0, next)).0 += 1;
        }
        heap.edges(node).map(|edge| edge.to).filter(&mut is_new).try_for_each(|it| queue.try_push(it))?;
        next += 1;
    }
    let mut names = try_collect(names)?;
    names.sort_unstable_by_key(|&(_, (count, nearness))| (Reverse(count), nearness));
    Ok(Kept { copies: try_collect(names.into_iter().map(|(name, (count, _))| (name.into(), count)))?, ..kept })
}
