//! `Native::Suite`: what one process records while it runs a test suite.

use super::json::to_json;
use super::program::Program;
use super::{from_ruby, to_ruby};
use crate::vm::{self, CaptureRequest, SiteRecorder};
use heapscope_core::heap::NodeId;
use heapscope_core::suite::{Observation, Verdict, Watch};
use heapscope_core::try_collect;
use magnus::{Error, Module, Object, RModule, Ruby, Value};
use std::cell::{RefCell, RefMut};

#[magnus::wrap(class = "HeapScope::Native::Suite", free_immediately, wb_protected)]
pub struct Suite(RefCell<State>);

#[derive(Default)]
struct State {
    watch: Watch,
    recorder: Option<SiteRecorder>,
    refusal: Option<String>,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Suite>(ruby, native, "Suite")?;
    class.define_singleton_method("new", function!(Suite::new, 1))?;
    class.define_singleton_method("verdict", function!(verdict, 1))?;
    class.define_method("enter_file", method!(Suite::enter_file, 1))?;
    class.define_method("enter_example", method!(Suite::enter_example, 0))?;
    class.define_method("leave_example", method!(Suite::leave_example, 0))?;
    class.define_method("finish", method!(Suite::finish, 3))?;
    class
        .define_method("lost", method!(|ruby: &Ruby, this: &Suite| this.state(ruby).map(|it| it.refusal.clone()), 0))?;
    class.define_method("release", method!(Suite::release, 0))
}

/// Takes what `finish` gave in each process.
fn verdict(ruby: &Ruby, observations: Vec<String>) -> Result<Value, Error> {
    let observations = observations.iter().map(|text| serde_json::from_str::<Observation>(text));
    let damaged = |cause: serde_json::Error| Error::new(ruby.exception_arg_error(), cause.to_string());
    to_ruby(ruby, &Verdict::of(observations.collect::<Result<_, _>>().map_err(damaged)?))
}

impl Suite {
    /// Takes the first sample, and starts to record.
    fn new(ruby: &Ruby, library_prefixes: Vec<String>) -> Result<Self, Error> {
        let mut state = State::default();
        state.sample(ruby)?;
        match SiteRecorder::follow_suite(ruby, library_prefixes)? {
            Ok(recorder) => state.recorder = Some(recorder),
            Err(reason) => state.refusal = Some(reason),
        }
        Ok(Self(RefCell::new(state)))
    }

    fn enter_file(ruby: &Ruby, this: &Self, name: Value) -> Result<(), Error> {
        this.state(ruby)?.step(|watch| vm::with_name(name, |name| watch.roster.enter_file(name)));
        Ok(())
    }

    fn enter_example(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        let mut state = this.state(ruby)?;
        state.step(|watch| watch.roster.leave_example());
        if state.recorder.is_some() && state.watch.is_due(allocated(ruby)?) {
            state.sample(ruby)?;
        }
        state.step(|watch| watch.roster.enter_example());
        Ok(())
    }

    fn leave_example(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        this.state(ruby)?.step(|watch| watch.roster.leave_example());
        Ok(())
    }

    /// Takes the last sample, stops recording, and gives the observation as JSON, which a worker hands over in a file.
    /// `lost` then says why it has no births.
    fn finish(ruby: &Ruby, this: &Self, is_alone: bool, settings: Value, program: Value) -> Result<String, Error> {
        let mut state = this.state(ruby)?;
        state.step(|watch| watch.roster.leave_example());
        vm::scrub_stack();
        vm::full_gc(ruby)?;
        let recorder = state.recorder.take();
        let (heap, births, table) = vm::capture_then(ruby, &CaptureRequest::default(), |capture| {
            let table = recorder.map(SiteRecorder::into_table);
            let known = table.as_ref().and_then(|table| table.as_ref().ok());
            let nodes = (0..).map(NodeId).zip(capture.addresses);
            let births = try_collect(nodes.filter_map(|(node, address)| known?.birth(node, address)));
            (capture.heap, births, table.map(|table| table.map(|table| table.sites())))
        })?;
        let births = births.map_err(|cause| vm::core_error(ruby, cause))?;
        let sites = table.transpose().map_err(|reason| state.refusal = Some(reason)).ok().flatten().unwrap_or_default();
        let (count, watch) = (allocated(ruby)?, &mut state.watch);
        let tree = vm::without_gvl(ruby, |cancel| watch.sample(&heap, count, cancel))?;
        let found = vm::without_gvl(ruby, |_| watch.leftovers(&heap, &tree, &sites, &births))?;
        let settings = from_ruby(ruby, settings)?;
        to_json(ruby, &Program::consult(program, |program| watch.observation(found, is_alone, &settings, program))?)
    }

    /// Removes the hook and frees the memory now.
    fn release(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        *this.state(ruby)? = State::default();
        Ok(())
    }

    fn state(&self, ruby: &Ruby) -> Result<RefMut<'_, State>, Error> {
        self.0.try_borrow_mut().map_err(|_| vm::error(ruby, "SnapshotError", "another thread is sampling this suite"))
    }
}

impl State {
    fn step(&mut self, change: impl FnOnce(&mut Watch)) {
        change(&mut self.watch);
        self.recorder.iter().for_each(|recorder| recorder.enter(self.watch.roster.now()));
    }

    fn sample(&mut self, ruby: &Ruby) -> Result<(), Error> {
        let (heap, count) = (vm::capture(ruby, &CaptureRequest::default())?.heap, allocated(ruby)?);
        vm::without_gvl(ruby, |cancel| self.watch.sample(&heap, count, cancel)).map(drop)
    }
}

fn allocated(ruby: &Ruby) -> Result<u64, Error> {
    ruby.gc_stat("total_allocated_objects").map(|count| count as u64)
}
