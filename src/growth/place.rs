//! Where a holder's collections are, in the words that the reader of bounds needs to find them.

use super::History;
use super::history::Measure;
use super::region::{Cause, Region};
use super::series::gains;
use crate::heap::{EdgeKind, Heap, Kind, PathId, PathTable, Reading, RootKind, SavedReading, Via};
use serde::Serialize;

/// The collections on one path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Place {
    /// From the root down.
    pub steps: Vec<PlaceStep>,
    pub collections: u64,
    /// Their summed length in the newest sample.
    pub entries: u64,
    /// What that gained since the sample before.
    #[serde(skip)]
    gained: u64,
    /// What the newest heap's capture read of them.
    #[serde(skip)]
    pub saved: Vec<Reading>,
}

/// A collection may change between the reading and the capture, by this share or by all that it has gained since the
/// capture before. One that differs by more is another.
const DRIFT: f64 = 0.25;

impl Place {
    /// Other paths may lead to the same variable of the same class, so the owner's name and the lengths must fit too.
    pub(crate) fn recall(&mut self, heap: &Heap) {
        let Some(named) = self.steps.iter().rposition(|step| step.via != Link::Element) else { return };
        let above = named.checked_sub(1).map(|above| &self.steps[above]);
        let owner = above.map_or("Object", |step| step.module.as_ref().unwrap_or(&step.class));
        let names = self.steps[named..].iter().map(|step| if step.via == Link::Element { "[]" } else { &step.name });
        let saved = heap.origin().bounds.iter().filter(|it| it.owner == owner && it.names.iter().eq(names.clone()));
        let is_named = |it: &SavedReading| above.is_some_and(|step| it.held_as.contains(&step.name));
        let has_named = saved.clone().any(is_named);
        let has_unnamed = saved.clone().any(|it| it.held_as.is_empty());
        let saved = saved.filter(|it| if has_named { is_named(it) } else { it.held_as.is_empty() || !has_unnamed });
        let readings = saved.map(|it| &it.reading);
        let slack = self.gained.max((self.entries as f64 * DRIFT) as u64);
        self.saved = if self.collections == 1 {
            let distance = |reading: &Reading| reading.length.abs_diff(self.entries);
            let nearest = readings.clone().map(distance).min().filter(|&distance| distance <= slack);
            readings.filter(|reading| Some(distance(reading)) == nearest).cloned().collect()
        } else {
            // The longest of them is no shorter than their mean.
            let fitting = readings.filter(|reading| reading.length <= self.entries);
            let has_longest = fitting.clone().any(|it| it.length * self.collections + slack >= self.entries);
            fitting.filter(|_| has_longest).cloned().collect()
        };
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlaceStep {
    pub via: Link,
    pub name: String,
    pub class: String,
    /// Its own name, if the object is a class or module.
    pub module: Option<String>,
}

/// How a step is taken, as far as Ruby code could take it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Constant,
    Ivar,
    ClassVariable,
    Member,
    Element,
    Global,
    Local,
    FiberLocal,
    ThreadVariable,
    Other,
}

/// One for each region of the cause that is a collection which gets longer, the most readable first.
pub(crate) fn places(history: &History, cause: &Cause) -> Vec<Place> {
    let table = history.table();
    let is_collection = |region: &&&Region| {
        region.measure == Measure::Length
            && region.spread.is_none()
            && !table.is_structure(region.origin)
            && !table.is_side_table(region.origin)
    };
    let place = |region: &&Region| {
        let [counts, lengths] = [Measure::Count, Measure::Length].map(|it| history.series(region.origin, it));
        let last = |series: &[i64]| series.last().map_or(0, |&value| value.max(0) as u64);
        let mut steps: Vec<_> = table.ancestry(table.visible(region.origin)).map(|path| step(table, path)).collect();
        steps.reverse();
        let (entries, gained) = (last(&lengths), last(&gains(&lengths, 1)));
        Place { steps, collections: last(&counts).max(1), entries, gained, saved: Vec::new() }
    };
    cause.regions().iter().filter(is_collection).map(place).collect()
}

fn step(table: &PathTable, path: PathId) -> PlaceStep {
    let via = match table.step(path).via {
        Via::Edge(EdgeKind::Constant) => Link::Constant,
        Via::Edge(EdgeKind::Ivar) => Link::Ivar,
        Via::Edge(EdgeKind::ClassVariable) => Link::ClassVariable,
        Via::Edge(EdgeKind::Member) => Link::Member,
        Via::Edge(EdgeKind::Element) => Link::Element,
        Via::Edge(EdgeKind::Local) => Link::Local,
        Via::Edge(EdgeKind::FiberLocal) => Link::FiberLocal,
        Via::Edge(EdgeKind::ThreadVariable) => Link::ThreadVariable,
        Via::Root(RootKind::Global) => Link::Global,
        _ => Link::Other,
    };
    let class = table.class(path);
    let module = (class.kind == Kind::Module).then(|| table.text(path));
    PlaceStep { via, name: table.name(path).into(), class: class.name.clone(), module }
}
