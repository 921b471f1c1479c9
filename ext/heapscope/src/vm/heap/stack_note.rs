//! What a thread's stack held at one moment, with the names of its variables.
//!
//! A note keeps nothing alive. Its values are only words, which a later walk accepts if they are still objects. After a
//! GC they may be other objects, so a note is good only until then.

use super::classes::class_name;
use super::edges::Edges;
use super::fibers::Context;
use super::gc_stat::is_marking;
use super::layout::Layout;
use super::object::Object;
use super::probe::word;
use super::scopes::ScopeLayout;
use crate::vm::base::headroom::has_stack;
use heapscope_core::heap::{EdgeKind, Sink};
use heapscope_core::{Result, TryPush, try_collect};
use magnus::Ruby;
use magnus::rb_sys::AsRawValue;
use rb_sys::{ID, Qnil, VALUE};
use rustc_hash::FxHashSet;

pub struct StackNote {
    pub(super) thread: VALUE,
    stack: usize,
    collections: usize,
    variables: Vec<Variable>,
    /// All that Ruby's stack refers to, and the words of the machine's.
    values: Vec<VALUE>,
    machine_words: Vec<VALUE>,
}

/// The GC's count at some moment, unless it was marking. An object that was alive then lives until the count changes.
#[derive(Clone, Copy, Default)]
pub struct Epoch(Option<usize>);

impl Epoch {
    pub fn now(ruby: &Ruby) -> Self {
        Self((!is_marking(ruby)).then(|| ruby.gc_count()))
    }

    pub fn lasts(self, ruby: &Ruby) -> bool {
        self.0 == Some(ruby.gc_count())
    }
}

struct Variable {
    /// `None` for a call's receiver.
    name: Option<ID>,
    value: VALUE,
    /// Where it is, if that is on the stack.
    address: Option<usize>,
}

impl StackNote {
    /// Of the running thread. It calls no Ruby method and makes no object.
    pub fn take(ruby: &Ruby) -> Option<Self> {
        let (thread, context) = running(ruby).filter(|_| has_stack(ruby))?;
        let mut references = Vec::new();
        thread.references(&mut references).ok()?;
        // SAFETY: a running fiber's object is 0 or alive, and nothing here can start a GC.
        unsafe { Object::new(context.fiber()) }.map_or(Ok(()), |fiber| fiber.references(&mut references)).ok()?;
        let mut end = std::ptr::null_mut();
        // SAFETY: the GVL is held. It gives the part of this thread's stack that a GC would read, and no word is followed.
        let words =
            unsafe { (0..rb_sys::ruby_stack_length(&raw mut end) as usize).map(|at| end.add(at).read_volatile()) };
        Some(Self {
            thread: thread.value(),
            stack: context.address(),
            collections: ruby.gc_count(),
            machine_words: try_collect(words.filter(|&word| !rb_sys::SPECIAL_CONST_P(word))).ok()?,
            variables: variables(context).ok()?,
            values: try_collect(references.into_iter().map(Object::value)).ok()?,
        })
    }

    /// Stands for the stack that it is of.
    pub fn stack(&self) -> usize {
        self.stack
    }

    /// The objects in its variables. Once their [`Epoch`] is over, they are only to be compared.
    pub fn objects(&self) -> impl Iterator<Item = usize> {
        self.variables.iter().filter(|it| !rb_sys::SPECIAL_CONST_P(it.value)).map(|it| it.value as usize)
    }

    pub fn is_good(&self, ruby: &Ruby) -> bool {
        self.collections == ruby.gc_count()
    }

    /// A value that is being built is in no variable yet. Call this as a block returns: its frames are still there, above
    /// the stack's top, and a variable that was nil may have one of the noted values now.
    pub fn read_assignments(&mut self, ruby: &Ruby) {
        let Some((_, context)) = running(ruby) else { return };
        let noted: FxHashSet<_> = self.values.iter().chain(&self.machine_words).collect();
        for variable in self.variables.iter_mut().filter(|it| it.value == Qnil as VALUE) {
            let Some(address) = variable.address.filter(|address| context.stack().contains(address)) else { continue };
            // SAFETY: it is an aligned word of the running fiber's stack, and is not followed.
            let value = unsafe { word(address, 0) } as VALUE;
            if noted.contains(&value) {
                variable.value = value;
            }
        }
    }
}

fn running(ruby: &Ruby) -> Option<(Object, Context)> {
    // SAFETY: the running thread is alive and pinned.
    let thread = unsafe { Object::new_unchecked(ruby.thread_current().as_raw()) };
    Some((thread, Layout::get().fibers?.running_in(thread)?))
}

/// Each frame's receiver and locals, from the outermost frame in. No GC may run meanwhile.
fn variables(context: Context) -> Result<Vec<Variable>> {
    let (mut variables, stack) = (Vec::new(), context.stack());
    let Some(scopes) = Layout::get().scopes else { return Ok(variables) };
    for frame in try_collect(context.frames())?.into_iter().rev() {
        // SAFETY: a frame keeps its code alive.
        let code = unsafe { Object::new(frame.code) }.filter(|code| code.imemo_name() == Some(c"iseq"));
        variables.try_push(Variable { name: None, value: frame.receiver, address: None })?;
        if stack.contains(&frame.environment) {
            // SAFETY: both addresses lie in the stack.
            let locals = try_collect(unsafe { scopes.locals(code, stack.start, frame.environment) })?;
            for (index, &(name, value)) in locals.iter().enumerate() {
                let address = Some(ScopeLayout::address(frame.environment, locals.len(), index));
                variables.try_push(Variable { name: Some(name), value, address })?;
            }
        // SAFETY: a block has moved the frame's variables to a scope, which the next word points to and the frame keeps alive.
        } else if let Some(scope) = code.and_then(|_| unsafe { Object::new(word(frame.environment, 1) as VALUE) }) {
            let mut locals = scopes.captured(scope);
            locals.try_for_each(|(name, value)| {
                variables.try_push(Variable { name: Some(name), value, address: None })
            })?;
        }
    }
    Ok(variables)
}

/// Writes the edges to a thread's variables, and then to what its notes have, newest first.
pub(super) fn claim<S: Sink>(edges: &mut Edges<S>, thread: Object, notes: &[StackNote]) -> Result<()> {
    if let Some(context) = Layout::get().fibers.and_then(|fibers| fibers.running_in(thread)) {
        claim_variables(edges, &variables(context)?)?;
    }
    for note in notes.iter().rev().filter(|note| note.thread == thread.value()) {
        claim_variables(edges, &note.variables)?;
        note.values.iter().try_for_each(|&value| edges.add(edges.unnamed.stack, value))?;
        note.machine_words.iter().try_for_each(|&word| edges.add(edges.unnamed.machine_stack, word))?;
    }
    Ok(())
}

fn claim_variables<S: Sink>(edges: &mut Edges<S>, variables: &[Variable]) -> Result<()> {
    for &Variable { name, value, .. } in variables {
        if let Some(name) = name {
            edges.claim_named(EdgeKind::Local, name, value)?;
        } else if let Some(class) =
            edges.slots.object(value).filter(|it| !it.is_internal()).and_then(Object::real_class)
        {
            let label = edges.sink.label(EdgeKind::Local, &format!("<{}>", class_name(class)))?;
            edges.claim(label, value)?;
        }
    }
    Ok(())
}
