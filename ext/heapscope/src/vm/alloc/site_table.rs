//! The site of each live object that was allocated while a recorder was on.

use super::address_map::{AddressMap, Entry};
use super::hook::Event;
use super::policy::Policy;
use super::sample_tag::SampleTag;
use super::site_resolver::SiteResolver;
use crate::vm::base::gvl_state::current_thread;
use heapscope_core::heap::{NodeId, Site, SiteId};
use heapscope_core::suite::{Birth, ExampleId};
use heapscope_core::{Result, TryPush};
use rb_sys::VALUE;

const NO_MEMORY: &str = "there was not enough memory to record where each object was allocated";
const MISSED_GC: &str = "Ruby ran a GC without telling the allocation hook, as it does inside another tool's hook";

/// Every key of `objects` is the address of an object that has not been freed. Following a compaction reads those
/// addresses, so the table is emptied for good as soon as a free may have gone unseen.
#[derive(Default)]
pub struct SiteTable {
    pub(super) policy: Policy,
    /// The thread that is doing heapscope's own work.
    pub(super) passed_over: Option<VALUE>,
    resolver: SiteResolver,
    objects: AddressMap,
    /// `GC.count` at the last GC that the hook saw begin.
    gc_count: Option<usize>,
    /// A GC has begun, and the hook has not seen it end.
    is_collecting: bool,
    is_closed: bool,
    lost: Option<&'static str>,
}

impl SiteTable {
    pub(super) fn new(library_prefixes: Vec<String>, policy: Policy) -> Self {
        Self { resolver: SiteResolver::new(library_prefixes), objects: policy.address_map(), policy, ..Self::default() }
    }

    pub fn birth(&self, node: NodeId, address: usize) -> Option<Birth> {
        let (site, tag) = self.lookup(address)?;
        Some(Birth { node, site, example: ExampleId(tag.source()) })
    }

    /// Call it once the hook is on, with whether a GC is under way.
    pub fn begin(&mut self, is_collecting: bool) {
        self.is_collecting = is_collecting;
        self.check_gc_count(0);
    }

    pub fn lookup(&self, address: usize) -> Option<Entry> {
        self.objects.get(address as VALUE)
    }

    pub fn sites(&self) -> Vec<Site> {
        self.resolver.sites()
    }

    pub fn site(&self, id: SiteId) -> Site {
        self.resolver.site(id)
    }

    pub fn lost(&self) -> Option<&'static str> {
        self.lost
    }

    pub fn bytes(&self) -> usize {
        self.objects.bytes()
    }

    /// Gives up the addresses and their memory. The sites stay.
    pub fn close(&mut self, lost: Option<&'static str>) {
        if !std::mem::replace(&mut self.is_closed, true) {
            self.lost = lost;
            self.objects = AddressMap::default();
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
    #[inline(always)]
    pub unsafe fn apply(&mut self, event: Event) {
        match event {
            _ if self.is_closed => {}
            Event::Allocated(object) => {
                // SAFETY: a hook runs with the GVL.
                if self.policy.choose().is_some_and(|tag| unsafe { self.record(object, tag) }.is_err()) {
                    self.close(Some(NO_MEMORY));
                }
            }
            Event::Freed(object) => self.objects.remove(object),
            // A sweep can be finished inside another hook, where it frees objects unseen and the count stays right.
            Event::GcStarted if self.is_collecting => self.close(Some(MISSED_GC)),
            Event::GcStarted => {
                self.is_collecting = true;
                self.check_gc_count(1);
            }
            Event::MarkEnded => self.resolver.forget(),
            Event::GcEnded => self.is_collecting = false,
        }
    }

    /// # Safety
    /// The collector is updating references now, and the hook has delivered every event so far.
    pub unsafe fn follow_moves(&mut self) {
        self.check_gc_count(0);
        self.resolver.forget();
        // SAFETY: each key is an object that was not freed, so its slot holds it or says where it went.
        if self.rekey(|object| unsafe { rb_sys::rb_gc_location(object) }).is_err() {
            self.close(Some(NO_MEMORY));
        }
    }

    /// It is not inlined, so that frees and the objects that are passed over do not pay for its registers.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    #[inline(never)]
    unsafe fn record(&mut self, object: VALUE, tag: SampleTag) -> Result<()> {
        if self.passed_over.is_some_and(|thread| thread == current_thread()) {
            return Ok(());
        }
        // SAFETY: the caller holds the GVL.
        let Some(site) = unsafe { self.policy.site(&mut self.resolver) }? else { return Ok(()) };
        self.objects.insert(object, (site, tag))
    }

    fn rekey(&mut self, location: impl Fn(VALUE) -> VALUE) -> Result<()> {
        let mut moves = Vec::new();
        self.objects.try_for_each(|from, note| match location(from) {
            to if to == from => Ok(()),
            to => moves.try_push((from, to, note)),
        })?;
        moves.iter().for_each(|&(from, ..)| self.objects.remove(from));
        moves.into_iter().try_for_each(|(_, to, note)| self.objects.insert(to, note))
    }
}
