//! Which file and example ran when. It grows with the changes of file, and not with the examples.

use rustc_hash::FxHashMap;

/// Numbers a run's examples in order, and the pauses between them. An odd one is an example, and an even one a pause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ExampleId(pub u32);

#[derive(Default)]
pub struct Roster {
    /// Each file's name and its number of examples, in the order that they first ran.
    pub(crate) files: Vec<(String, u32)>,
    ids: FxHashMap<String, usize>,
    visits: Vec<Visit>,
    now: ExampleId,
    examples: u32,
}

struct Visit {
    first: ExampleId,
    file: usize,
    /// The examples of its file that ran in earlier visits.
    earlier: u32,
}

impl Roster {
    /// What follows belongs to this file, but to none of its examples.
    pub fn enter_file(&mut self, name: &str) {
        self.leave_example();
        if self.visits.last().is_some_and(|visit| self.files[visit.file].0 == name) {
            return;
        }
        let file = *self.ids.entry(name.into()).or_insert_with(|| {
            self.files.push((name.into(), 0));
            self.files.len() - 1
        });
        self.now.0 += 2;
        self.visits.push(Visit { first: self.now, file, earlier: self.files[file].1 });
    }

    pub fn enter_example(&mut self) {
        self.leave_example();
        if let Some(visit) = self.visits.last() {
            self.files[visit.file].1 += 1;
            self.examples += 1;
            self.now.0 += 1;
        }
    }

    pub fn leave_example(&mut self) {
        self.now.0 += self.now.0 % 2;
    }

    pub fn now(&self) -> ExampleId {
        self.now
    }

    pub fn examples(&self) -> u32 {
        self.examples
    }

    /// The id's file, and its place among that file's examples unless it is a pause.
    pub(crate) fn locate(&self, example: ExampleId) -> Option<(usize, Option<u32>)> {
        let visit = &self.visits[self.visits.partition_point(|visit| visit.first <= example).checked_sub(1)?];
        Some((visit.file, (example.0 % 2 == 1).then(|| visit.earlier + (example.0 - visit.first.0) / 2)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_runs_again_goes_on_counting() {
        let mut roster = Roster::default();
        let before = roster.now();
        let ids = ["a", "a", "b", "a"].map(|file| {
            roster.enter_file(file);
            let between = roster.now();
            roster.enter_example();
            [between, roster.now()]
        });
        let places = ids.map(|pair| pair.map(|example| roster.locate(example).unwrap()));
        assert_eq!(places.map(|[_, example]| example), [(0, Some(0)), (0, Some(1)), (1, Some(0)), (0, Some(2))]);
        assert_eq!(places.map(|[between, _]| between), [(0, None), (0, None), (1, None), (0, None)]);
        assert_eq!((roster.locate(before), roster.examples()), (None, 4));
    }
}
