//! A growing path with what its growth consists of, and the regions that have one cause.

use super::History;
use super::history::Measure;
use crate::aside::Exemption;
use crate::heap::PathId;

/// A growing path, with the paths below it that exist because it grew.
pub(crate) struct Region {
    pub origin: PathId,
    /// [`Measure::Count`] where the origin's objects multiply, and [`Measure::Length`] where they get longer.
    pub measure: Measure,
    /// The path that a person would name: the origin, or the visible object or list head above it.
    pub anchor: PathId,
    /// The origin first, and parents before children.
    pub paths: Vec<PathId>,
    /// Why the way that it grows may be no leak.
    pub reason: Option<&'static Exemption>,
    /// The exemption that is declared for its path.
    pub declared: Option<&'static Exemption>,
    pub spread: Option<Spread>,
}

/// Paths that grow only when they are taken together.
pub(crate) struct Spread {
    /// Such as `Reports::*.@rows`.
    pub text: String,
    /// The paths that the text stands for.
    pub anchors: Vec<PathId>,
}

impl Region {
    /// The paths whose objects are themselves the growth.
    pub fn members(&self) -> &[PathId] {
        &self.paths[usize::from(self.measure == Measure::Length)..]
    }

    /// Only regions that agree in this can have one cause.
    pub fn standing(&self) -> Option<&'static str> {
        self.declared.or(self.reason).map(|exemption| exemption.text)
    }

    pub fn anchors(&self) -> &[PathId] {
        self.spread.as_ref().map_or(std::slice::from_ref(&self.anchor), |spread| &spread.anchors)
    }

    pub fn series(&self, history: &History) -> Vec<i64> {
        let paths = if self.spread.is_some() { &self.paths[..] } else { &self.paths[..1] };
        history.total(paths.iter().copied(), self.measure)
    }
}

/// Regions with one cause, the most readable first.
pub(crate) struct Cause<'a>(pub Vec<&'a Region>);

impl Cause<'_> {
    pub fn lead(&self) -> &Region {
        self.0[0]
    }

    pub fn regions(&self) -> &[&Region] {
        &self.0
    }

    pub fn paths(&self) -> impl Iterator<Item = PathId> {
        self.0.iter().flat_map(|region| region.paths.iter().copied())
    }
}
