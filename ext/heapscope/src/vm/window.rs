//! A stretch of a live process's time in which it records who makes its objects. It ends at a capture, because an
//! address means nothing once the hook is off.

use super::SiteRecorder;
use super::heap::Capture;
use super::hook::Hooked;
use super::site_table::SiteTable;
use super::trace::jit_hazard;
use heapscope_core::heap::{Abbreviations, Heap, Lines, Made, NodeId, SiteId, SourceId};
use heapscope_core::native::Survivors;
use heapscope_core::trace::Name;
use heapscope_core::{Result, try_collect};
use magnus::{Error, Ruby};
use rustc_hash::FxHashMap;

/// It is open, or says why it was refused. Dropping it removes the hook.
pub struct Window(Hooked<SiteRecorder>, Abbreviations);

/// All that a capture adds to its heap. It shares nothing, so a forked child reads it without a lock.
#[derive(Default)]
pub struct Findings {
    table: Option<(SiteTable, Abbreviations)>,
    /// The name of each of the table's flights.
    names: Vec<Name>,
    lost: Option<String>,
    malloc: Survivors,
    /// `GC.count` at the first fork.
    #[cfg(target_os = "linux")]
    gc_count: Option<usize>,
}

/// Looks the objects of one heap up in [`Findings`].
pub struct Makers<'a> {
    findings: &'a Findings,
    /// It has only the sites and sources that one of those objects has, and not the objects.
    pub lines: Lines,
    site_ids: FxHashMap<SiteId, SiteId>,
    source_ids: FxHashMap<&'a Name, SourceId>,
}

impl Window {
    pub fn open(
        ruby: &Ruby,
        library_prefixes: Vec<String>,
        abbreviations: Abbreviations,
    ) -> std::result::Result<Self, Error> {
        let recorder = jit_hazard(ruby)?.map_or_else(|| SiteRecorder::sample(ruby, library_prefixes), |it| Ok(Err(it)));
        Ok(Self(recorder?, abbreviations))
    }
}

impl Findings {
    /// Closes the window. The GC must be off, and stay off until the heap has been walked or the process has forked.
    pub fn new(window: Option<Window>, malloc: Survivors) -> Self {
        let none = Self { malloc, ..Self::default() };
        let Some(Window(recorder, abbreviations)) = window else { return none };
        match recorder.and_then(SiteRecorder::into_table) {
            Ok(table) => {
                let names = table.lot.iter().flat_map(|lot| &lot.flights).map(|flight| flight.name()).collect();
                Self { table: Some((table, abbreviations)), names, ..none }
            }
            Err(reason) => Self { lost: Some(reason), ..none },
        }
    }

    /// Call it before each fork, with the GC off. A window's addresses do not outlive a collection.
    #[cfg(target_os = "linux")]
    pub(super) fn drop_stale_window(&mut self, ruby: &Ruby) {
        if *self.gc_count.get_or_insert(ruby.gc_count()) != ruby.gc_count() && self.table.take().is_some() {
            self.lost = Some("the child that had them waited for a lock, and was replaced".into());
        }
    }

    pub(super) fn makers(&self) -> Makers<'_> {
        let lines = Lines { lost: self.lost.clone(), malloc: self.malloc.clone(), ..Lines::default() };
        Makers { findings: self, lines, site_ids: FxHashMap::default(), source_ids: FxHashMap::default() }
    }

    pub fn add_to(&self, Capture { heap, addresses }: Capture) -> Result<Heap> {
        let mut makers = self.makers();
        let objects = try_collect((0..).map(NodeId).zip(addresses).filter_map(|(node, at)| makers.of(node, at)))?;
        heap.with_lines(Lines { objects, ..makers.lines })
    }
}

impl Makers<'_> {
    /// `None` unless the window sampled the object at this address.
    #[inline]
    pub fn of(&mut self, node: NodeId, address: usize) -> Option<Made> {
        let ((table, abbreviations), lines) = (self.findings.table.as_ref()?, &mut self.lines);
        let (site, ticket) = table.lookup(address)?;
        let site = *self.site_ids.entry(site).or_insert_with(|| {
            lines.sites.push(abbreviations.shorten_site(table.site(site)));
            SiteId(lines.sites.len() as u32 - 1)
        });
        let source = self.findings.names.get(ticket.source() as usize).map(|name| {
            *self.source_ids.entry(name).or_insert_with(|| {
                lines.sources.push(name.to_string());
                SourceId(lines.sources.len() as u32 - 1)
            })
        });
        Some(Made { node, site, source, weight: ticket.weight() })
    }
}
