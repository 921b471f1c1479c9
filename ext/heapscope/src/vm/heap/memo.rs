//! What the walk has already looked up. It forgets, so that its size does not follow the heap's.

use heapscope_core::Result;
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// More than the classes or the names that a large app has in use, unless it leaks them.
pub const MAX_REMEMBERED: usize = 14_000;

pub struct Memo<K, V>(FxHashMap<K, V>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key)
    }

    /// The key must be new.
    pub fn insert(&mut self, key: K, value: V) -> Result<&V> {
        if self.0.len() == MAX_REMEMBERED {
            self.0.clear();
        }
        self.0.try_reserve(1)?;
        Ok(self.0.entry(key).or_insert(value))
    }
}
