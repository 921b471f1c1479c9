//! The part of a capture that may call Ruby: it finds the roots that have names.

use super::caps::Caps;
use super::named::global;
use super::object::symbol_name;
use super::originals;
use super::pause::Pause;
use super::ractors::{self, require_single_ractor};
use super::stack_note::StackNote;
use crate::vm::base::errors::core_error;
use crate::vm::base::headroom::{self, Headroom};
use heapscope_core::TryPush;
use heapscope_core::heap::{Folders, Origin, RootKind, SavedReading};
use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{Error, RArray, Ruby, Value};
use std::rc::Rc;

const MAIN_THREAD: &str = "Thread.main";
pub const ANY_THREAD: &str = "Thread.list[*]";

/// Roots to add to the process's own. It must stay on the stack, where the GC sees the values and does not move them.
#[derive(Default)]
pub struct CaptureRequest {
    /// The Proc under test.
    pub block: Option<Value>,
    /// A list's elements and one object more. Each root is named by its position.
    pub given: Option<(RArray, Value)>,
    /// A walk that reaches one fails with `AnalysisLimitError`.
    pub caps: Caps,
    /// The heap is to say what else the process holds.
    pub with_usage: bool,
    /// The heap is to say how much work the process has done, which whoever watches from outside cannot know.
    pub with_work: bool,
    /// A second thread may help. It leaves an arena in the allocator, which a series of samples should not see.
    pub with_helper: bool,
    /// With these, the heap is to say which library defined its code and constants.
    pub folders: Option<Rc<Folders>>,
    /// What the heap is to say of its collections' bounds.
    pub bounds: Vec<SavedReading>,
}

/// It must stay on the stack, where the GC sees `values`.
pub struct Prepared<'a> {
    pub names: Vec<(RootKind, String)>,
    /// The object for each name. Other threads may run the GC until the walk begins, so a Ruby Array holds them.
    pub values: RArray,
    pub origin: Origin,
    pub folders: Option<Rc<Folders>>,
    /// With these, each thread's variables are named from its outermost frame in, the caller's too.
    pub notes: Option<&'a [StackNote]>,
    _headroom: Headroom,
}

impl<'a> Prepared<'a> {
    /// No other Ractor runs from its return until the caller next runs Ruby code.
    pub fn new(ruby: &Ruby, request: &CaptureRequest) -> Result<Self, Error> {
        crate::vm::base::modular_gc::require_default_gc(ruby)?;
        let mut prepared = Self::from_request(ruby, request)?;
        prepared.add_top_level(ruby)?;
        // Only the main Ractor may read globals, and one may start while the rest is read.
        require_single_ractor(ruby)?;
        prepared.add_globals(ruby)?;
        prepared.add_threads(ruby)?;
        require_single_ractor(ruby)?;
        Ok(prepared)
    }

    /// For a caller that has seen that no other Ractor runs. Only a method can tell a thread's name, so none has one.
    pub fn without_calls(ruby: &Ruby, _: &Pause, notes: &'a [StackNote]) -> Result<Self, Error> {
        let mut prepared = Self { notes: Some(notes), ..Self::from_request(ruby, &CaptureRequest::default())? };
        prepared.add_top_level(ruby)?;
        prepared.add_globals(ruby)?;
        prepared.add(RootKind::Thread, MAIN_THREAD.into(), ruby.thread_main().as_value())?;
        // SAFETY: the GVL is held, the GC is off, and the caller has counted the Ractors.
        let threads = unsafe { ractors::threads() }.map_err(|cause| core_error(ruby, cause))?;
        for thread in threads.into_iter().filter(|thread| thread.value() != ruby.thread_main().as_raw()) {
            // SAFETY: it is a live Thread.
            prepared.add(RootKind::Thread, ANY_THREAD.into(), unsafe { Value::from_raw(thread.value()) })?;
        }
        Ok(prepared)
    }

    fn add_top_level(&mut self, ruby: &Ruby) -> Result<(), Error> {
        self.add(RootKind::Module, "Object".into(), ruby.class_object().as_value())?;
        originals::main_object(ruby).map_or(Ok(()), |main| self.add(RootKind::Main, "main".into(), main))
    }

    fn from_request(ruby: &Ruby, request: &CaptureRequest) -> Result<Self, Error> {
        let (_headroom, mut origin) = (headroom::secure(ruby)?, crate::vm::process::os::origin());
        if request.with_usage {
            crate::vm::process::memory::jit_records::find(ruby)?;
            origin.usage.resources = crate::vm::process::memory::resources();
        }
        if request.with_work {
            let own = super::collections::own_objects();
            origin.usage.allocated = Some(super::gc_stat::allocated_objects(ruby)?.saturating_sub(own) as _);
            origin.usage.served = Some(crate::vm::process::os::SERVED.load(std::sync::atomic::Ordering::Relaxed));
        }
        let folders = request.folders.clone();
        origin.bounds.clone_from(&request.bounds);
        let mut prepared = Self { names: Vec::new(), values: ruby.ary_new(), origin, folders, notes: None, _headroom };
        if let Some((list, last)) = request.given {
            // Iterating would make a hidden copy of the Array, which would own its elements.
            for position in 0..=list.len() {
                let value = if position < list.len() { list.entry(position as isize)? } else { last };
                prepared.add(RootKind::Given, position.to_string(), value)?;
            }
        }
        if let Some(block) = request.block {
            prepared.add(RootKind::Block, "block".into(), block)?;
        }
        Ok(prepared)
    }

    fn add(&mut self, kind: RootKind, name: String, value: Value) -> Result<(), Error> {
        self.values.push(value)?;
        self.names.try_push((kind, name)).map_err(|cause| core_error(&Ruby::get_with(value), cause))
    }

    fn add_globals(&mut self, ruby: &Ruby) -> Result<(), Error> {
        // SAFETY: it returns a new Array of Symbols.
        let symbols = unsafe { Value::from_raw(protect(|| rb_sys::rb_f_global_variables())?) };
        let symbols = RArray::from_value(symbols).unwrap_or_else(|| ruby.ary_new());
        for index in 0..symbols.len() {
            // SAFETY: the Array keeps the Symbol alive.
            let name = unsafe { symbol_name(symbols.entry::<Value>(index as isize)?.as_raw()) };
            if let Some(name) = name {
                if let Some(value) = global(&name)? {
                    self.add(RootKind::Global, name, value)?;
                }
            }
        }
        symbols.clear()
    }

    fn add_threads(&mut self, ruby: &Ruby) -> Result<(), Error> {
        let threads = originals::living_threads(ruby)?;
        for index in 0..threads.len() {
            let thread: Value = threads.entry(index as isize)?;
            let name = if thread.as_raw() == ruby.thread_main().as_raw() {
                MAIN_THREAD.into()
            } else {
                originals::thread_name(ruby, thread)?.map_or(ANY_THREAD.into(), |name| format!("Thread {name:?}"))
            };
            self.add(RootKind::Thread, name, thread)?;
        }
        threads.clear()
    }
}
