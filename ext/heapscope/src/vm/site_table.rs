//! The site of each live object that was allocated while a recorder was on.

use super::frames::{FrameReader, Position, SiteIds};
use super::hook::Event;
use super::lot::{Lot, Ticket};
use super::register::Register;
use heapscope_core::heap::{NodeId, Site, SiteId};
use heapscope_core::suite::{Birth, Stretch};
use heapscope_core::{Result, TryPush};
use rb_sys::{VALUE, ruby_value_type};
use rustc_hash::FxBuildHasher;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

const NO_MEMORY: &str = "there was not enough memory to record where each object was allocated";
const MISSED_GC: &str = "Ruby ran a GC without telling the allocation hook, as it does inside another tool's hook";

/// Every key of `objects` is the address of an object that has not been freed. Following a compaction reads those
/// addresses, so the table is emptied for good as soon as a free may have gone unseen.
#[derive(Default)]
pub struct SiteTable {
    frames: FrameReader,
    objects: HashMap<VALUE, (SiteId, Ticket), BuildHasherDefault<NearbyHasher>>,
    sites: SiteIds,
    /// Without one, every object is recorded.
    pub lot: Option<Lot>,
    register: Option<Register>,
    /// `GC.count` at the last GC that the hook saw begin.
    gc_count: Option<usize>,
    /// A GC has begun, and the hook has not seen it end.
    is_collecting: bool,
    is_closed: bool,
    lost: Option<&'static str>,
}

impl SiteTable {
    pub fn new(library_prefixes: Vec<String>, lot: Option<Lot>) -> Self {
        Self { frames: FrameReader::new(library_prefixes), lot, ..Self::default() }
    }

    pub fn for_suite(library_prefixes: Vec<String>) -> Self {
        Self { register: Some(Register::new()), ..Self::new(library_prefixes, None) }
    }

    pub fn enter(&mut self, stretch: Stretch) {
        self.register.iter_mut().for_each(|register| register.enter(stretch, &mut self.objects));
    }

    pub fn birth(&self, node: NodeId, address: usize) -> Option<Birth> {
        let (site, ticket) = self.lookup(address)?;
        Some(Birth { node, site, stretch: Stretch(ticket.source()), weight: ticket.weight() })
    }

    /// Call it once the hook is on, with whether a GC is under way.
    pub fn begin(&mut self, is_collecting: bool) {
        self.is_collecting = is_collecting;
        self.check_gc_count(0);
    }

    pub fn lookup(&self, address: usize) -> Option<(SiteId, Ticket)> {
        self.objects.get(&(address as VALUE)).copied()
    }

    pub fn sites(&self) -> Vec<Site> {
        self.sites.positions.iter().map(|&position| self.frames.site(position)).collect()
    }

    pub fn site(&self, id: SiteId) -> Site {
        self.frames.site(self.sites.positions[id.index()])
    }

    pub fn lost(&self) -> Option<&'static str> {
        self.lost
    }

    /// A hash table's size is the power of two above its capacity, and each entry has a control byte.
    pub fn bytes(&self) -> usize {
        let capacity = self.objects.capacity();
        if capacity == 0 { 0 } else { capacity.next_power_of_two() * (size_of::<(VALUE, (SiteId, Ticket))>() + 1) }
    }

    /// Gives up the addresses and their memory. The sites stay.
    pub fn close(&mut self, lost: Option<&'static str>) {
        if !std::mem::replace(&mut self.is_closed, true) {
            self.lost = lost;
            self.objects = HashMap::default();
            self.frames.forget_all();
        }
    }

    /// Closes the table unless the hook saw every GC, besides the `starting` ones that it is being told of now.
    pub fn check_gc_count(&mut self, starting: usize) {
        // SAFETY: this reads one counter of the VM.
        let count = unsafe { rb_sys::rb_gc_count() } as usize;
        if self.gc_count.replace(count).is_some_and(|known| known + starting != count) {
            self.close(Some(MISSED_GC));
        }
    }

    /// # Safety
    /// The event is being delivered by a hook now.
    #[inline]
    pub unsafe fn apply(&mut self, event: Event) {
        match event {
            _ if self.is_closed => {}
            Event::Allocated(object) => {
                let Some(ticket) = self.lot.as_mut().map_or(Some(Ticket::PLAIN), Lot::draw) else { return };
                let ticket = self.register.as_ref().map_or(ticket, Register::ticket);
                // SAFETY: a hook runs with the GVL.
                if unsafe { self.position() }.and_then(|at| self.record(object, at, ticket)).is_err() {
                    self.close(Some(NO_MEMORY));
                }
            }
            Event::Freed(object) => {
                self.objects.remove(&object);
                // SAFETY: an object that is about to be freed still has its flags.
                if unsafe { rb_sys::RB_TYPE(object) } == ruby_value_type::RUBY_T_IMEMO {
                    self.frames.forget(object);
                }
            }
            // A sweep can be finished inside another hook, where it frees objects unseen and the count stays right.
            Event::GcStarted if self.is_collecting => self.close(Some(MISSED_GC)),
            Event::GcStarted => {
                self.is_collecting = true;
                self.check_gc_count(1);
                self.register.iter_mut().for_each(Register::gc_started);
            }
            Event::GcEnded => {
                self.is_collecting = false;
                self.register.iter_mut().for_each(Register::gc_ended);
            }
        }
    }

    /// # Safety
    /// The collector is updating references now, and the hook has delivered every event so far.
    pub unsafe fn follow_moves(&mut self) {
        self.check_gc_count(0);
        self.frames.forget_all();
        // SAFETY: each key is an object that was not freed, so its slot holds it or says where it went.
        if self.rekey(|object| unsafe { rb_sys::rb_gc_location(object) }).is_err() {
            self.close(Some(NO_MEMORY));
        }
    }

    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    unsafe fn position(&mut self) -> Result<Option<Position>> {
        if let Some(register) = &mut self.register {
            // SAFETY: the caller holds the GVL.
            let near = unsafe { self.frames.innermost() }?;
            if near.is_none_or(|at| at.app.is_some() || !register.seeks_app(at.innermost)) {
                return Ok(near);
            }
        }
        // SAFETY: the caller holds the GVL.
        unsafe { self.frames.position() }
    }

    fn rekey(&mut self, location: impl Fn(VALUE) -> VALUE) -> Result<()> {
        let mut moves = Vec::new();
        for (&from, &site) in &self.objects {
            let to = location(from);
            if to != from {
                moves.try_push((from, to, site))?;
            }
        }
        for (from, ..) in &moves {
            self.objects.remove(from);
        }
        self.objects.try_reserve(moves.len())?;
        self.objects.extend(moves.into_iter().map(|(_, to, site)| (to, site)));
        Ok(())
    }

    fn record(&mut self, object: VALUE, position: Option<Position>, ticket: Ticket) -> Result<()> {
        let Some(position) = position else { return Ok(()) };
        let site = self.sites.of(position)?;
        self.objects.try_reserve(1)?;
        self.objects.insert(object, (site, ticket));
        Ok(())
    }
}

/// Ruby allocates and sweeps in address order. Giving neighbours in the heap neighbouring buckets saves a cache miss
/// for most events. The table takes its bucket from a hash's low bits, and tells keys apart by the top seven.
#[derive(Default)]
struct NearbyHasher(u64);

impl Hasher for NearbyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = FxBuildHasher.hash_one((self.0, bytes));
    }

    #[inline]
    fn write_u64(&mut self, address: u64) {
        let (neighbourhood, slot) = (address >> 10, (address >> 5) & 31);
        self.0 = FxBuildHasher.hash_one(neighbourhood).wrapping_add(slot | (slot << 57));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
