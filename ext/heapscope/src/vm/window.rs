//! A stretch of a live process's time in which it records who makes its objects. It ends at a capture, because an
//! address means nothing once the hook is off.

use super::SiteRecorder;
use super::heap::Capture;
use super::hook::Hooked;
use super::site_table::SiteTable;
use heapscope_core::heap::{Abbreviations, Heap, Lines, Made, NodeId, SiteId, SourceId};
use heapscope_core::native::Survivors;
use heapscope_core::trace::Name;
use heapscope_core::{Result, TryPush};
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
}

impl Window {
    pub fn open(
        ruby: &Ruby,
        library_prefixes: Vec<String>,
        abbreviations: Abbreviations,
    ) -> std::result::Result<Self, Error> {
        Ok(Self(SiteRecorder::sample(ruby, library_prefixes)?, abbreviations))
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

    /// For a second try, whose window the first has used up.
    #[cfg(target_os = "linux")]
    pub(super) fn without_window(self, reason: &str) -> Self {
        let lost = self.lost.or(self.table.map(|_| reason.into()));
        Self { lost, malloc: self.malloc, ..Self::default() }
    }

    /// The heap keeps only the sites and sources that one of its objects has.
    pub fn add_to(&self, Capture { heap, addresses }: Capture) -> Result<Heap> {
        let mut lines = Lines { lost: self.lost.clone(), malloc: self.malloc.clone(), ..Lines::default() };
        let Some((table, abbreviations)) = &self.table else { return heap.with_lines(lines) };
        let (mut site_ids, mut source_ids) = (FxHashMap::default(), FxHashMap::default());
        for (node, address) in (0..).map(NodeId).zip(addresses) {
            let Some((site, ticket)) = table.lookup(address) else { continue };
            let site = *site_ids.entry(site).or_insert_with(|| {
                lines.sites.push(abbreviations.shorten_site(table.site(site)));
                SiteId(lines.sites.len() as u32 - 1)
            });
            let source = self.names.get(ticket.source() as usize).map(|name| {
                *source_ids.entry(name).or_insert_with(|| {
                    lines.sources.push(name.to_string());
                    SourceId(lines.sources.len() as u32 - 1)
                })
            });
            lines.objects.try_push(Made { node, site, source, weight: ticket.weight() })?;
        }
        heap.with_lines(lines)
    }
}
