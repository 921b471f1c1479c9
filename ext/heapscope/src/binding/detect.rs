//! The module functions of `Native` that lead to the detectors.

use super::from_ruby::Plain;
use super::program::Program;
use super::{Writer, from_ruby, profile, to_ruby};
use crate::vm;
use heapscope_core::aside;
use heapscope_core::detect::{self, Counts, Diagnosis, Difference, Measured, Outlook, Settings, Snapshot};
use heapscope_core::growth::{self, Floor, History, Inspection, Shape, Stage};
use heapscope_core::native::{Memory, Sampling};
use magnus::{Error, Object, RArray, RModule, Ruby, Value};
use serde::Deserialize;

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("codes", function!(codes, 0))?;
    native.define_singleton_method("diagnose", function!(diagnose_snapshots, 4))?;
    native.define_singleton_method("difference", function!(difference, 2))?;
    native.define_singleton_method("native_mismatch?", function!(detect::is_native_mismatch, 3))?;
    native.define_singleton_method("regression", function!(regression, 5))?;
    native.define_singleton_method("growing_collection", function!(growing_collection, 2))?;
    native.define_singleton_method("shapes", function!(shapes, 1))?;
    native.define_singleton_method("tool_patterns", function!(aside::tool_patterns, 0))?;
    native.define_singleton_method("call_cache_classes", function!(aside::call_cache_classes, 0))?;
    native.define_singleton_method("own_garbage", function!(|class: String| aside::own_garbage(&class), 1))
}

fn codes(ruby: &Ruby) -> Result<Value, Error> {
    Writer::frozen(ruby).result(&detect::code::ALL)
}

/// For snapshots that Ruby has. Their profiles, oldest first, give the holders.
fn diagnose_snapshots(
    ruby: &Ruby,
    settings: Value,
    program: Value,
    snapshots: RArray,
    profiles: Option<RArray>,
) -> Result<Value, Error> {
    let snapshots = snapshots.into_iter().map(|figures| snapshot(ruby, figures)).collect::<Result<Vec<_>, _>>()?;
    let counts = Some(Counts::of_snapshots(&snapshots)).filter(|it| it.memory.iter().all(Memory::is_sane));
    let counts = counts.ok_or_else(|| out_of_range(ruby))?;
    let history = profiles.map(|profiles| profile::history(ruby, profiles)).transpose()?;
    Case::new(ruby, settings, program, history.as_ref(), None, counts.samples)?.answer(counts, Sampling::Off)
}

fn difference(ruby: &Ruby, before: Value, after: Value) -> Result<Value, Error> {
    to_ruby(ruby, &Difference::between(&[snapshot(ruby, before)?, snapshot(ruby, after)?]))
}

fn snapshot(ruby: &Ruby, figures: Value) -> Result<Snapshot, Error> {
    Snapshot::deserialize(Plain::of(ruby, figures, 0)?).map_err(|_| out_of_range(ruby))
}

fn out_of_range(ruby: &Ruby) -> Error {
    vm::error(ruby, "InvalidReportError", "a snapshot's figures are out of range")
}

#[derive(serde::Serialize)]
struct Answer {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    paths: Option<usize>,
    floor: Option<Floor>,
}

/// All that a diagnosis needs but for the counts, for any kind of run.
pub(super) struct Case<'a> {
    ruby: &'a Ruby,
    settings: Settings,
    program: Value,
    history: Option<&'a History>,
    newest: Option<Inspection<'a>>,
}

impl<'a> Case<'a> {
    pub fn new(
        ruby: &'a Ruby,
        settings: Value,
        program: Value,
        history: Option<&'a History>,
        newest: Option<Inspection<'a>>,
        samples: usize,
    ) -> Result<Self, Error> {
        Ok(Self {
            ruby,
            settings: from_ruby::<Settings>(ruby, settings)?.for_samples(samples),
            program,
            history,
            newest,
        })
    }

    /// The finished result.
    pub fn answer(&self, counts: Counts, sampling: Sampling) -> Result<Value, Error> {
        let (diagnosis, floor) = self.diagnose(Stage::Over, counts, sampling)?;
        let floor = floor.filter(|_| self.settings.live);
        to_ruby(self.ruby, &Answer { diagnosis, paths: self.history.map(History::path_count), floor })
    }

    /// Whether a run that chooses its own length must go on.
    pub fn outlook(&self, counts: impl Fn() -> Counts, sampling: &Sampling) -> Result<Value, Error> {
        let diagnose = |stage| self.diagnose(stage, counts(), sampling.clone()).map(|(diagnosis, _)| diagnosis);
        Writer::new(self.ruby).write(&Outlook::of(&self.settings, diagnose)?)
    }

    fn diagnose(&self, stage: Stage, counts: Counts, sampling: Sampling) -> Result<(Diagnosis, Option<Floor>), Error> {
        let (rule, newest) = (self.settings.rule(counts.samples).at(stage), self.newest.as_ref());
        let find = |history| vm::without_gvl(self.ruby, |cancel| growth::search(history, rule, newest, cancel));
        let (holders, floor) = self.history.map(find).transpose()?.map(|it| (it.holders, it.floor)).unzip();
        let measured = Measured { rule, counts, sampling, holders };
        Program::consult(self.program, |program| (measured.diagnose(&self.settings, program), floor))
    }
}

fn regression(
    ruby: &Ruby,
    old_objects: f64,
    objects: f64,
    old_bytes: f64,
    bytes: f64,
    rise: f64,
) -> Result<Value, Error> {
    to_ruby(ruby, &detect::regression(old_objects, objects, old_bytes, bytes, rise))
}

fn growing_collection(ruby: &Ruby, name: String, sizes: Vec<i64>) -> Result<Value, Error> {
    to_ruby(ruby, &detect::growing_collection(&name, &sizes))
}

fn shapes(ruby: &Ruby, series: Vec<Vec<f64>>) -> Result<Value, Error> {
    to_ruby(ruby, &series.into_iter().map(Shape::of).collect::<Vec<_>>())
}
