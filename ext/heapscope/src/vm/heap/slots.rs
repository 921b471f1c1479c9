//! A table with one entry for each slot in the heap's pages.

use super::object::Object;
use super::pages::Page;
use super::pause::Pause;
use super::positions::Positions;
use super::prefetch;
use heapscope_core::heap::NodeId;
use heapscope_core::{Error, Result, try_filled};
use rb_sys::VALUE;

/// One bit for each of 64 slots.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// It is neither free nor left out.
    admitted: u64,
    seen: u64,
}

/// Numbers objects in the order that they are found. It accepts any word, and ignores one that is no object.
pub struct Slots {
    positions: Positions,
    /// Every edge reads these. They stay in the processor's cache, where `nodes` would not.
    marks: Vec<Marks>,
    admitted: usize,
    /// For each slot that has been seen, its node.
    nodes: Vec<NodeId>,
    /// Each node's object. The nodes that have not been visited yet are the walk's queue.
    addresses: Vec<usize>,
}

impl Slots {
    pub fn new(pause: &Pause, mut admit: impl FnMut(Object) -> Result<bool>) -> Result<Self> {
        let mut pages = Page::all(pause)?;
        pages.retain(|page| page.len() > 0);
        let total: usize = pages.iter().map(Page::len).sum();
        if total >= u32::MAX as usize {
            return Err(Error::TooLarge("slots"));
        }
        let mut slots = Self {
            positions: Positions::new(&pages)?,
            marks: try_filled(Marks::default(), total.div_ceil(64))?,
            admitted: 0,
            nodes: try_filled(NodeId(0), total)?,
            addresses: Vec::new(),
        };
        let mut position = 0;
        for page in pages {
            for slot in page.slots() {
                let admitted = slot.map_or(Ok(false), &mut admit)?;
                slots.marks[position / 64].admitted |= u64::from(admitted) << (position % 64);
                slots.admitted += usize::from(admitted);
                position += 1;
            }
        }
        slots.addresses.try_reserve_exact(slots.admitted)?;
        Ok(slots)
    }

    /// The most nodes that there can be.
    pub fn capacity(&self) -> usize {
        self.admitted
    }

    /// The position of the object's slot, which indexes [`Self::nodes`]. The object gets its node on the first call.
    #[inline(always)]
    pub fn reach(&mut self, value: VALUE) -> Option<u32> {
        let position = self.positions.of(value)?;
        let (marks, bit) = (&mut self.marks[position / 64], 1 << (position % 64));
        if marks.seen & bit == 0 {
            if marks.admitted & bit == 0 {
                return None;
            }
            marks.seen |= bit;
            self.nodes[position] = NodeId(self.addresses.len() as u32);
            self.addresses.push(value as usize);
        }
        Some(position as u32)
    }

    pub fn node(&mut self, value: VALUE) -> Option<NodeId> {
        self.reach(value).map(|position| self.nodes[position as usize])
    }

    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// The object at an address, without giving it a node.
    pub fn object(&self, value: VALUE) -> Option<Object> {
        // SAFETY: the address is a slot's.
        self.positions.of(value).and_then(|_| unsafe { Object::new(value) })
    }

    #[inline]
    pub fn is_seen(&self, object: Object) -> bool {
        self.positions
            .of(object.value())
            .is_some_and(|position| self.marks[position / 64].seen >> (position % 64) & 1 == 1)
    }

    pub fn is_unseen(&self, object: Object) -> bool {
        self.positions.of(object.value()).is_some_and(|position| {
            let marks = self.marks[position / 64];
            (marks.admitted & !marks.seen) >> (position % 64) & 1 == 1
        })
    }

    #[inline]
    pub fn queued(&self, node: NodeId) -> Option<Object> {
        prefetch::ahead(self.addresses.get(node.index()..)?);
        // SAFETY: only slots are queued.
        unsafe { Object::new(*self.addresses.get(node.index())? as VALUE) }
    }

    pub fn queue_len(&self) -> usize {
        self.addresses.len()
    }

    pub fn into_addresses(self) -> Vec<usize> {
        self.addresses
    }
}
