//! `Native::Lines`: what a live process records between its captures.

use super::malloc_survey::MallocSurvey;
use crate::vm::{RecordedLines, SamplingWindow, in_flight};
use heapscope_core::heap::Abbreviations;
use heapscope_core::native::Memory;
use magnus::{Error, Module, Object, RModule, Ruby};
use std::cell::RefCell;

/// The state is never borrowed while Ruby code runs, so any thread may stop it, and so may a forked child.
#[magnus::wrap(class = "HeapScope::Native::Lines", free_immediately, wb_protected)]
pub struct Lines {
    library_prefixes: Vec<String>,
    abbreviations: Abbreviations,
    /// `None` once it is stopped.
    state: RefCell<Option<State>>,
}

struct State {
    window: Option<SamplingWindow>,
    malloc: MallocSurvey,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Lines>(ruby, native, "Lines")?;
    class.define_singleton_method("new", function!(Lines::new, 3))?;
    class.define_method("record", method!(Lines::record, 0))?;
    class.define_method("pause", method!(|this: &Lines| drop(this.with(|state| state.window.take())), 0))?;
    class.define_method("stop", method!(|this: &Lines| drop(this.state.take()), 0))
}

impl Lines {
    fn new(library_prefixes: Vec<String>, abbreviations: Vec<(String, String)>, is_eager: bool) -> Self {
        let state = RefCell::new(Some(State { window: None, malloc: MallocSurvey::new(is_eager) }));
        Self { library_prefixes, abbreviations: Abbreviations::new(abbreviations), state }
    }

    fn record(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        if this.with(|state| state.window.is_none()) == Some(true) {
            let window = SamplingWindow::open(
                ruby,
                this.library_prefixes.clone(),
                this.abbreviations.clone(),
                in_flight::current,
            )?;
            this.with(|state| state.window = Some(window));
        }
        Ok(())
    }

    /// Call it with the GC off, at the moment of a capture.
    pub(super) fn close_window(&self) -> RecordedLines {
        self.with(|state| RecordedLines::new(state.window.take(), state.malloc.survivors(&self.abbreviations)))
            .unwrap_or_default()
    }

    pub(super) fn after_capture(&self, ruby: &Ruby, memory: Option<Memory>) {
        self.with(|state| state.malloc.step(ruby, &self.library_prefixes, memory));
    }

    fn with<T>(&self, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.state.borrow_mut().as_mut().map(work)
    }
}
