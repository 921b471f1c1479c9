//! Sorts Strings into sets of equal ones. Nothing that depends on their text outlives that, not even a hash.

use crate::heap::NodeId;
use crate::{Result, TryPush, check_memory};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

/// Any number of Strings can use one long buffer, so a text of this size is read only where it must be.
const LONG_BYTES: usize = 256;

/// A String that an equal one could stand in for.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub node: NodeId,
    pub bytes: &'a [u8],
    /// Any number that tells encodings apart. Ruby shares no Strings that differ in it.
    pub encoding: usize,
    pub is_interned: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    /// The first String of its set.
    first: NodeId,
    pub node: NodeId,
}

#[derive(Default)]
pub struct EqualStrings {
    members: Vec<Member>,
    interned: Vec<NodeId>,
}

impl EqualStrings {
    pub fn new<'a>(texts: impl Iterator<Item = Text<'a>> + Clone) -> Result<Self> {
        let mut long_lengths = FxHashMap::<usize, u32>::default();
        for text in texts.clone().filter(|text| text.bytes.len() >= LONG_BYTES) {
            long_lengths.try_reserve(1)?;
            *long_lengths.entry(text.bytes.len()).or_default() += 1;
        }
        let (mut equal, mut by_text, mut by_place) = (Self::default(), FxHashMap::default(), FxHashMap::default());
        for Text { node, bytes, encoding, is_interned } in texts {
            check_memory()?;
            if is_interned {
                equal.interned.try_push(node)?;
            }
            let mut by_text = || first_with(&mut by_text, (bytes, encoding), || Ok(node));
            let first = match bytes.len() {
                ..LONG_BYTES => by_text()?,
                len if long_lengths.get(&len) == Some(&1) => continue,
                len => first_with(&mut by_place, (bytes.as_ptr(), len, encoding), by_text)?,
            };
            equal.members.try_push(Member { first, node })?;
        }
        equal.members.sort_unstable_by_key(|member| (member.first, member.node));
        Ok(equal)
    }

    /// Each has two Strings or more, in the order of their nodes.
    pub(super) fn sets(&self) -> impl Iterator<Item = &[Member]> {
        self.members.chunk_by(|a, b| a.first == b.first).filter(|set| set.len() > 1)
    }

    pub(super) fn interned(&self) -> impl Iterator<Item = NodeId> {
        self.interned.iter().copied()
    }
}

fn first_with<K: Eq + Hash>(
    known: &mut FxHashMap<K, NodeId>,
    key: K,
    find: impl FnOnce() -> Result<NodeId>,
) -> Result<NodeId> {
    known.try_reserve(1)?;
    Ok(match known.entry(key) {
        Entry::Occupied(entry) => *entry.get(),
        Entry::Vacant(entry) => *entry.insert(find()?),
    })
}
