//! The site of each live object that was allocated while a recorder was on.

use super::address_map::{AddressMap, Entry, Shadow};
use super::example_tracker::ExampleTracker;
use super::frames::{FrameReader, Line, SiteIds};
use super::hook::Event;
use super::object_sampler::ObjectSampler;
use super::sample_tag::SampleTag;
use heapscope_core::heap::{NodeId, Site, SiteId};
use heapscope_core::suite::{Birth, ExampleId};
use heapscope_core::{Result, TryPush};
use rb_sys::{VALUE, ruby_value_type};

const NO_MEMORY: &str = "there was not enough memory to record where each object was allocated";
const MISSED_GC: &str = "Ruby ran a GC without telling the allocation hook, as it does inside another tool's hook";

/// Every key of `objects` is the address of an object that has not been freed. Following a compaction reads those
/// addresses, so the table is emptied for good as soon as a free may have gone unseen.
#[derive(Default)]
pub struct SiteTable {
    frames: FrameReader,
    objects: AddressMap,
    sites: SiteIds,
    /// Without one, every object is recorded.
    pub sampler: Option<ObjectSampler>,
    tracker: Option<ExampleTracker>,
    /// `GC.count` at the last GC that the hook saw begin.
    gc_count: Option<usize>,
    /// A GC has begun, and the hook has not seen it end.
    is_collecting: bool,
    is_closed: bool,
    lost: Option<&'static str>,
}

impl SiteTable {
    pub fn new(library_prefixes: Vec<String>, sampler: Option<ObjectSampler>) -> Self {
        Self { frames: FrameReader::new(library_prefixes), sampler, ..Self::default() }
    }

    pub fn for_suite(library_prefixes: Vec<String>) -> Self {
        let (tracker, objects) = (Some(ExampleTracker::new()), AddressMap::Most(Shadow::default()));
        Self { tracker, objects, ..Self::new(library_prefixes, None) }
    }

    pub fn enter(&mut self, example: ExampleId) {
        self.tracker.iter_mut().for_each(|tracker| tracker.enter(example));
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
        self.sites.positions.iter().map(|&position| self.frames.site(position)).collect()
    }

    pub fn site(&self, id: SiteId) -> Site {
        self.frames.site(self.sites.positions[id.index()])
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
                let Some(tag) = self.sampler.as_mut().map_or(Some(SampleTag::PLAIN), ObjectSampler::draw) else {
                    return;
                };
                let tag = self.tracker.as_ref().map_or(tag, ExampleTracker::tag);
                // SAFETY: a hook runs with the GVL.
                let site = unsafe { self.running_site() };
                if site.and_then(|site| site.map_or(Ok(()), |site| self.objects.insert(object, (site, tag)))).is_err() {
                    self.close(Some(NO_MEMORY));
                }
            }
            Event::Freed(object) => {
                self.objects.remove(object);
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
            }
            Event::MarkEnded => self.tracker.iter_mut().for_each(ExampleTracker::forget_lines),
            Event::GcEnded => self.is_collecting = false,
        }
    }

    /// # Safety
    /// The collector is updating references now, and the hook has delivered every event so far.
    pub unsafe fn follow_moves(&mut self) {
        self.check_gc_count(0);
        self.frames.forget_all();
        self.tracker.iter_mut().for_each(ExampleTracker::forget_lines);
        // SAFETY: each key is an object that was not freed, so its slot holds it or says where it went.
        if self.rekey(|object| unsafe { rb_sys::rb_gc_location(object) }).is_err() {
            self.close(Some(NO_MEMORY));
        }
    }

    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    unsafe fn running_site(&mut self) -> Result<Option<SiteId>> {
        if let Some(tracker) = &mut self.tracker {
            // SAFETY: the caller holds the GVL.
            let line = unsafe { Line::running() };
            let (near, site) = match line.and_then(|line| tracker.recall(line)) {
                Some(known) => known,
                None => {
                    // SAFETY: the caller holds the GVL.
                    let Some(near) = unsafe { self.frames.innermost() }? else { return Ok(None) };
                    let known = (near, self.sites.of(near)?);
                    line.into_iter().for_each(|line| tracker.remember(line, known));
                    known
                }
            };
            if near.app.is_some() || !tracker.seeks_app(near.innermost) {
                return Ok(Some(site));
            }
        }
        // SAFETY: the caller holds the GVL.
        unsafe { self.frames.position() }?.map(|position| self.sites.of(position)).transpose()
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
