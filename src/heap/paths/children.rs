//! A map from a path and one step on from it.
//!
//! A Rails app has 100,000 paths, and a hash table of those waits for memory at each use. But most paths have a few
//! children, which are made together and used soon after. So those are kept in a list for each path.

use super::PathId;
use crate::{Result, TryPush};
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// A path's later children go in the hash table.
const LISTED: usize = 8;
const END: u32 = u32::MAX;

pub(super) struct Children<K, V> {
    /// Where each list starts in `listed`: that of the roots, and then each path's.
    firsts: Vec<u32>,
    /// Linked lists of (key, value, next).
    listed: Vec<(K, V, u32)>,
    others: FxHashMap<(usize, K), V>,
}

impl<K, V> Default for Children<K, V> {
    fn default() -> Self {
        Self { firsts: Vec::new(), listed: Vec::new(), others: FxHashMap::default() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Children<K, V> {
    #[inline(always)]
    pub fn get(&self, parent: Option<PathId>, key: K) -> Option<V> {
        let mut count = 0;
        for &(listed, value, _) in self.list(place(parent)) {
            if listed == key {
                return Some(value);
            }
            count += 1;
        }
        if count == LISTED { self.others.get(&(place(parent), key)).copied() } else { None }
    }

    /// The key must be new.
    pub fn insert(&mut self, parent: Option<PathId>, key: K, value: V) -> Result<()> {
        let place = place(parent);
        if self.list(place).count() == LISTED {
            self.others.try_reserve(1)?;
            self.others.insert((place, key), value);
            return Ok(());
        }
        while self.firsts.len() <= place {
            self.firsts.try_push(END)?;
        }
        self.listed.try_push((key, value, self.firsts[place]))?;
        self.firsts[place] = self.listed.len() as u32 - 1;
        Ok(())
    }

    #[inline(always)]
    fn list(&self, place: usize) -> impl Iterator<Item = &(K, V, u32)> {
        let mut next = self.firsts.get(place).copied().unwrap_or(END);
        std::iter::from_fn(move || self.listed.get(next as usize).inspect(|entry| next = entry.2))
    }
}

#[inline]
fn place(parent: Option<PathId>) -> usize {
    parent.map_or(0, |path| path.index() + 1)
}
