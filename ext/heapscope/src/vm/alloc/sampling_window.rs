//! The time in which a live process records who makes its objects. It ends at a capture, because an
//! address means nothing once the hook is off.

use super::flight::Flight;
use super::hook::Hooked;
use super::jit::jit_hazard;
use super::object_sampler::{CurrentFlight, ObjectSampler};
use super::policy::Policy;
use super::site_recorder::SiteRecorder;
use super::site_table::SiteTable;
use crate::vm::heap::{Capture, LineLookup, LineSource};
use heapscope_core::heap::{Abbreviations, Heap, Lines, Made, NodeId, SiteId, SourceId};
use heapscope_core::native::Survivors;
use heapscope_core::trace::Name;
use heapscope_core::{Result, try_collect};
use magnus::{Error, Ruby};
use rustc_hash::FxHashMap;

/// It is open, or says why it was refused. Dropping it removes the hook.
pub struct SamplingWindow(Hooked<SiteRecorder>, Abbreviations);

/// All that a capture adds to its heap. It shares nothing, so a forked child reads it without a lock.
#[derive(Default)]
pub struct RecordedLines {
    table: Option<(SiteTable, Abbreviations)>,
    /// The name of each of the table's flights.
    names: Vec<Name>,
    lost: Option<String>,
    malloc: Survivors,
    /// `GC.count` at the first fork.
    #[cfg(target_os = "linux")]
    gc_count: Option<usize>,
}

/// Looks the objects of one heap up in [`RecordedLines`].
struct Makers<'a> {
    recorded: &'a RecordedLines,
    /// It has only the sites and sources that one of those objects has, and not the objects.
    lines: Lines,
    site_ids: FxHashMap<SiteId, SiteId>,
    source_ids: FxHashMap<&'a Name, SourceId>,
}

impl SamplingWindow {
    pub fn open(
        ruby: &Ruby,
        library_prefixes: Vec<String>,
        abbreviations: Abbreviations,
        current_flight: CurrentFlight,
    ) -> std::result::Result<Self, Error> {
        let start =
            || SiteRecorder::with_policy(ruby, library_prefixes, Policy::Window(ObjectSampler::new(current_flight)));
        Ok(Self(jit_hazard(ruby)?.map_or_else(start, |it| Ok(Err(it)))?, abbreviations))
    }
}

impl RecordedLines {
    /// Closes the window. The GC must be off, and stay off until the heap has been walked or the process has forked.
    pub fn new(window: Option<SamplingWindow>, malloc: Survivors) -> Self {
        let none = Self { malloc, ..Self::default() };
        let Some(SamplingWindow(recorder, abbreviations)) = window else { return none };
        match recorder.and_then(SiteRecorder::into_table) {
            Ok(table) => {
                let names = table.policy.flights().iter().map(Flight::name).collect();
                Self { table: Some((table, abbreviations)), names, ..none }
            }
            Err(reason) => Self { lost: Some(reason), ..none },
        }
    }

    pub fn add_to(&self, Capture { heap, addresses }: Capture) -> Result<Heap> {
        let mut makers = self.makers();
        let objects = try_collect((0..).map(NodeId).zip(addresses).filter_map(|(node, at)| makers.of(node, at)))?;
        heap.with_lines(Lines { objects, ..makers.into_lines() })
    }
}

impl LineSource for RecordedLines {
    #[cfg(target_os = "linux")]
    fn drop_stale_window(&mut self, ruby: &Ruby) {
        if *self.gc_count.get_or_insert(ruby.gc_count()) != ruby.gc_count() && self.table.take().is_some() {
            self.lost = Some("the child that had them waited for a lock, and was replaced".into());
        }
    }

    fn makers(&self) -> impl LineLookup {
        let lines = Lines { lost: self.lost.clone(), malloc: self.malloc.clone(), ..Lines::default() };
        Makers { recorded: self, lines, site_ids: FxHashMap::default(), source_ids: FxHashMap::default() }
    }
}

impl LineLookup for Makers<'_> {
    fn into_lines(self) -> Lines {
        self.lines
    }

    #[inline]
    fn of(&mut self, node: NodeId, address: usize) -> Option<Made> {
        let ((table, abbreviations), lines) = (self.recorded.table.as_ref()?, &mut self.lines);
        let (site, tag) = table.lookup(address)?;
        let site = *self.site_ids.entry(site).or_insert_with(|| {
            lines.sites.push(abbreviations.shorten_site(table.site(site)));
            SiteId(lines.sites.len() as u32 - 1)
        });
        let source = self.recorded.names.get(tag.source() as usize).map(|name| {
            *self.source_ids.entry(name).or_insert_with(|| {
                lines.sources.push(name.to_string());
                SourceId(lines.sources.len() as u32 - 1)
            })
        });
        Some(Made { node, site, source, weight: tag.weight() })
    }
}
