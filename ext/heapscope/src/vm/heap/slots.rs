//! Two bits for each slot in the heap's pages, and the queue of the objects that the walk has yet to visit.

use super::object::Object;
use super::pages::Page;
use super::pause::Pause;
use super::positions::Positions;
use super::prefetch;
use heapscope_core::heap::{NodeId, SlotId};
use heapscope_core::{Error, Result, try_filled};
use rb_sys::VALUE;

/// The objects that a short queue holds. Each time that it is filled again, all the marks may have to be read.
const SHORT_QUEUE: usize = 1 << 16;

/// One bit for each of 64 slots. One that is seen and not admitted has an object that waits for a place in the queue.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// It is neither free nor left out.
    admitted: u64,
    seen: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Queue {
    /// The walk is breadth-first, and leaves every object's address.
    Whole,
    /// Its size does not follow the heap's. What finds no place is visited later, in the order of addresses.
    Short,
}

/// It accepts any word, and ignores one that is no object.
pub struct Slots {
    /// Those that have not been scanned.
    pages: Vec<Page>,
    positions: Positions,
    /// Every edge reads these. They are small enough to stay in the processor's cache.
    marks: Vec<Marks>,
    admitted: usize,
    /// Addresses. It never grows beyond its first capacity.
    queue: Vec<usize>,
    visited: usize,
    waiting: usize,
    /// The marks at which the search for waiting objects goes on.
    cursor: usize,
}

impl Slots {
    /// It admits nothing yet.
    pub fn new(pause: &Pause) -> Result<Self> {
        let mut pages = Page::all(pause)?;
        pages.retain(|page| page.len() > 0);
        let total: usize = pages.iter().map(Page::len).sum();
        if total >= u32::MAX as usize {
            return Err(Error::TooLarge("slots"));
        }
        let (positions, marks) = (Positions::new(&pages)?, try_filled(Marks::default(), total.div_ceil(64))?);
        Ok(Self { pages, positions, marks, admitted: 0, queue: Vec::new(), visited: 0, waiting: 0, cursor: 0 })
    }

    /// Call it once. `admit` is given every object, with the size of its slot.
    pub fn scan(&mut self, queue: Queue, mut admit: impl FnMut(Object, usize) -> Result<bool>) -> Result<()> {
        let mut position = 0;
        for page in std::mem::take(&mut self.pages) {
            for slot in page.slots() {
                if let Some(object) = slot {
                    self.marks[position / 64].admitted |= u64::from(admit(object, page.stride)?) << (position % 64);
                }
                position += 1;
            }
        }
        self.admitted = self.marks.iter().map(|marks| marks.admitted.count_ones() as usize).sum();
        Ok(self.queue.try_reserve_exact(if queue == Queue::Whole { self.admitted } else { SHORT_QUEUE })?)
    }

    /// How many slots there are, and the most objects that a walk can reach.
    pub fn capacity(&self) -> (usize, usize) {
        (self.marks.len() * 64, self.admitted)
    }

    /// The object's slot. After the first call, the object will be visited.
    #[inline(always)]
    pub fn reach(&mut self, value: VALUE) -> Option<SlotId> {
        let position = self.positions.of(value)?;
        let (marks, bit) = (&mut self.marks[position / 64], 1 << (position % 64));
        if marks.seen & bit == 0 {
            if marks.admitted & bit == 0 {
                return None;
            }
            marks.seen |= bit;
            if self.queue.len() < self.queue.capacity() {
                self.queue.push(value as usize);
            } else {
                marks.admitted &= !bit;
                self.waiting += 1;
            }
        }
        Some(SlotId(position as u32))
    }

    /// The next object to visit.
    #[inline(always)]
    pub fn visit(&mut self) -> Option<(SlotId, Object)> {
        if self.visited == self.queue.len() && self.waiting > 0 {
            self.queue_waiting();
        }
        let address = *self.queue.get(self.visited)? as VALUE;
        prefetch::ahead(&self.queue[self.visited..]);
        self.visited += 1;
        // SAFETY: only objects are queued.
        Some((SlotId(self.positions.of(address)? as u32), unsafe { Object::new_unchecked(address) }))
    }

    /// Starts the queue afresh, and leaves about half of it for what these objects lead to.
    #[cold]
    fn queue_waiting(&mut self) {
        self.queue.clear();
        self.visited = 0;
        while self.waiting > 0 && self.queue.len() < SHORT_QUEUE / 2 {
            let Marks { admitted, seen } = self.marks[self.cursor];
            self.queue.extend(addresses(&self.positions, self.cursor, seen & !admitted));
            self.marks[self.cursor].admitted |= seen;
            self.waiting -= (seen & !admitted).count_ones() as usize;
            self.cursor = if self.cursor + 1 < self.marks.len() { self.cursor + 1 } else { 0 };
        }
    }

    /// The object at an address, without reaching it.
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

    /// The admitted objects that have not been reached, from a slot on.
    pub fn unseen(&self, from: SlotId) -> impl Iterator<Item = Object> {
        let words = self.marks.iter().enumerate().skip(from.index() / 64);
        let addresses = words.flat_map(|(word, marks)| addresses(&self.positions, word, marks.admitted & !marks.seen));
        // SAFETY: only objects are admitted.
        addresses.map(|address| unsafe { Object::new_unchecked(address as VALUE) })
    }

    pub fn queue_len(&self) -> usize {
        self.queue.len()
    }

    /// After a walk with the whole queue, a node's object.
    pub fn visited(&self, node: NodeId) -> Option<Object> {
        self.object(self.queue[node.index()] as VALUE)
    }

    /// After such a walk, each node's address.
    pub fn into_addresses(self) -> Vec<usize> {
        self.queue
    }
}

/// Those of the slots that `bits` has, in one word of marks.
fn addresses(positions: &Positions, word: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(positions.address(word * 64 + bit as usize))
    })
}
