//! The private execution context that every fiber has: its fiber locals, its storage and its stack.

use super::object::{DataType, Object, id_name};
use super::probe::{Probe, WORD, word};
use super::samples::intern;
use magnus::Ruby;
use magnus::rb_sys::{AsRawValue, protect};
use rb_sys::{ID, Qnil, VALUE};
use std::ops::Range;
use std::slice;

/// A context begins with its stack, the stack's size in words, and its newest frame.
const STACK: usize = 0;
const STACK_WORDS: usize = 1;
const NEWEST_FRAME: usize = 2;
/// `Fiber[]` is this many words after the fiber locals.
const STORAGE_AFTER_LOCALS: usize = 3;
/// A frame has its program counter, code, receiver and environment pointer at these words.
const FRAME_COUNTER: usize = 0;
const FRAME_CODE: usize = 2;
const FRAME_RECEIVER: usize = 3;
const FRAME_POINTER: usize = 4;
const FRAME_WORDS: usize = if cfg!(ruby_lt_3_3) { 8 } else { 7 };
/// A table keyed by ID has its capacity first and its entries here. An entry is a key and a value.
const TABLE_ENTRIES: usize = 2;
/// A context ends with its machine stack's start, end and size, and then its saved registers. Those that can hold an
/// object are among the first so many.
const REGISTERS_AFTER_MACHINE: usize = 3;
const REGISTERS: usize = 16;
/// Up to Ruby 3.3, a fiber that has been left keeps its machine stack's end and length this many words before its context.
const PARKED_END: usize = 3;
const PARKED_WORDS: usize = 1;
/// How far into a struct the check looks.
const SEARCH_WORDS: usize = 40;

/// Positions, in words.
#[derive(Clone, Copy)]
pub struct FiberLayout {
    context_in_fiber: usize,
    object_in_fiber: usize,
    context_in_thread: usize,
    thread_in_context: usize,
    locals_in_context: usize,
    machine_in_context: Option<usize>,
    /// Up to this one, a table's key is the ID itself.
    last_operator: ID,
    thread_type: DataType,
    fiber_type: DataType,
}

impl FiberLayout {
    /// Finds the running fiber's fields by their values, with a fiber local that it sets and removes. The GC is off.
    pub fn check(ruby: &Ruby, probe: &Probe) -> Option<Self> {
        let (key, marker) = (intern(c"heapscope_layout_check"), ruby.str_new("").as_raw());
        // SAFETY: this thread holds the GVL, and the GC is off.
        unsafe {
            let thread = Object::new(rb_sys::rb_thread_current())?;
            let fiber = Object::new(protect(|| rb_sys::rb_fiber_current()).ok()?)?;
            protect(|| rb_sys::rb_thread_local_aset(thread.value(), key, marker)).ok()?;
            let layout = Self::find(probe, thread, fiber, key, marker as usize);
            protect(|| rb_sys::rb_thread_local_aset(thread.value(), key, Qnil as VALUE)).ok()?;
            layout
        }
    }

    fn find(probe: &Probe, thread: Object, fiber: Object, key: ID, marker: usize) -> Option<Self> {
        let (thread_data, fiber_data) = (thread.data()?, fiber.data()?);
        let (in_thread, in_fiber) = (probe.words(thread_data, SEARCH_WORDS), probe.words(fiber_data, SEARCH_WORDS));
        let context_in_thread =
            in_thread.iter().position(|word| (fiber_data + 1..fiber_data + SEARCH_WORDS * WORD).contains(word))?;
        let context_in_fiber = (in_thread[context_in_thread] - fiber_data) / WORD;
        let context = in_fiber.get(context_in_fiber..)?;
        let thread_in_context = context.iter().position(|&word| word == thread_data)?;
        let holds_marker = |&table: &usize| {
            let capacity = probe.word(table, 0).map_or(0, |word| word as u32 as usize);
            let entries =
                probe.word(table, TABLE_ENTRIES).filter(|_| capacity.is_power_of_two() && capacity <= 1 << 16);
            let entries = entries.map_or(Vec::new(), |entries| probe.words(entries, capacity * 2));
            entries.chunks_exact(2).any(|entry| entry[1] == marker && id_name(key_id(entry[0])) == id_name(key))
        };
        let layout = Self {
            context_in_fiber,
            object_in_fiber: in_fiber.iter().position(|&word| word == fiber.value() as usize)?,
            context_in_thread,
            thread_in_context,
            locals_in_context: thread_in_context + context[thread_in_context..].iter().position(holds_marker)?,
            machine_in_context: machine_in_context(probe, in_thread[context_in_thread]),
            last_operator: intern(c"&."),
            thread_type: thread.data_type()?,
            fiber_type: fiber.data_type()?,
        };
        let stack = context[STACK]..context[STACK].checked_add(context.get(STACK_WORDS)?.checked_mul(WORD)?)?;
        stack.contains(context.get(NEWEST_FRAME)?).then_some(layout)
    }

    /// The context of the fiber that a Thread is running.
    pub fn running_in(self, thread: Object) -> Option<Context> {
        let data = thread.data().filter(|_| thread.data_type() == Some(self.thread_type))?;
        // SAFETY: it is a thread's struct, and the layout was checked.
        let address = unsafe { word(data, self.context_in_thread) };
        (address != 0).then_some(Context { address, layout: self })
    }

    pub fn context_of(self, fiber: Object) -> Option<Context> {
        let data = fiber.data().filter(|_| fiber.data_type() == Some(self.fiber_type))?;
        Some(Context { address: data + self.context_in_fiber * WORD, layout: self })
    }
}

/// Where the running fiber's context has the bounds of its machine stack. The GVL is held.
fn machine_in_context(probe: &Probe, context: usize) -> Option<usize> {
    let mut end = std::ptr::null_mut();
    // SAFETY: the GVL is held. It notes the stack's end in the context, as a GC does, and gives that and the length.
    let words = unsafe { rb_sys::ruby_stack_length(&raw mut end) } as usize;
    let bounds = [end as usize + words * WORD, end as usize];
    probe.words(context, SEARCH_WORDS).windows(2).position(|pair| pair == bounds)
}

/// A table's key is an ID without its four lowest bits, which a lookup of the name ignores.
fn key_id(key: usize) -> ID {
    ID::from(key as u32) << 4
}

/// The context of a fiber that is alive for as long as this value is used.
#[derive(Clone, Copy)]
pub struct Context {
    address: usize,
    layout: FiberLayout,
}

pub struct Frame {
    pub counter: usize,
    pub code: VALUE,
    pub receiver: VALUE,
    pub environment: usize,
}

impl Context {
    #[inline]
    pub fn address(self) -> usize {
        self.address
    }

    fn field(self, index: usize) -> usize {
        // SAFETY: every index used is within the checked layout.
        unsafe { word(self.address, index) }
    }

    /// Its Fiber. A thread's first fiber has none until Ruby code asks for it.
    pub fn fiber(self) -> VALUE {
        // SAFETY: a context is part of its fiber's struct.
        unsafe { word(self.address - self.layout.context_in_fiber * WORD, self.layout.object_in_fiber) as VALUE }
    }

    pub fn is_running(self) -> bool {
        let thread = self.field(self.layout.thread_in_context);
        // SAFETY: a fiber keeps its thread alive.
        thread != 0 && unsafe { word(thread, self.layout.context_in_thread) } == self.address
    }

    /// What should be the Hash behind `Fiber[]`.
    pub fn storage(self) -> Option<VALUE> {
        cfg!(ruby_gte_3_2).then(|| self.field(self.layout.locals_in_context + STORAGE_AFTER_LOCALS) as VALUE)
    }

    pub fn fiber_locals(self) -> impl Iterator<Item = (ID, VALUE)> {
        let entries: &[[usize; 2]] = match self.field(self.layout.locals_in_context) {
            0 => &[],
            // SAFETY: the table's layout was checked, and it has as many entries as its capacity.
            table => unsafe {
                match word(table, TABLE_ENTRIES) {
                    0 => &[],
                    entries => slice::from_raw_parts(entries as *const _, word(table, 0) as u32 as usize),
                }
            },
        };
        entries.iter().filter(|[key, _]| *key as u32 != 0).map(move |&[key, value]| {
            let plain = ID::from(key as u32);
            (if plain <= self.layout.last_operator { plain } else { key_id(key) }, value as VALUE)
        })
    }

    /// The addresses of its VM stack. A fiber that has not started, or has ended, has none.
    pub fn stack(self) -> Range<usize> {
        let start = self.field(STACK);
        start..if start == 0 { 0 } else { start + self.field(STACK_WORDS) * WORD }
    }

    /// The words that the GC scans on its machine stack and in its registers, in one run for each time that it does.
    pub fn machine_words(self) -> impl Iterator<Item = impl Iterator<Item = VALUE>> {
        let machine = self.layout.machine_in_context.filter(|_| !self.stack().is_empty());
        let runs = machine.into_iter().flat_map(move |machine| {
            let (start, end) = (self.field(machine), self.field(machine + 1));
            let registers = self.address + (machine + REGISTERS_AFTER_MACHINE) * WORD;
            let current = (start != 0 && end != 0).then_some([end..start, registers..registers + REGISTERS * WORD]);
            current.into_iter().chain(self.parked_end(start).map(|end| [end..start, 0..0]))
        });
        // SAFETY: these are the aligned words that the GC reads whenever it marks the fiber. A thread without the GVL
        // may write one meanwhile, so each is read once, and none is followed.
        let read = |address| unsafe { (address as *const VALUE).read_volatile() };
        runs.map(move |ranges| ranges.into_iter().flat_map(|range| range.step_by(WORD)).map(read))
    }

    /// Where its machine stack ended when it was last left, if the VM keeps that apart. `start` confirms it.
    fn parked_end(self, start: usize) -> Option<usize> {
        let in_fiber = self.layout.context_in_fiber;
        let first = in_fiber.checked_sub(PARKED_END).filter(|_| cfg!(ruby_lt_3_4))?;
        // SAFETY: a context is part of its fiber's struct, and these words lie before it there.
        let [end, words] =
            [first, in_fiber - PARKED_WORDS].map(|index| unsafe { word(self.address - in_fiber * WORD, index) });
        (end != 0 && words.checked_mul(WORD)?.checked_add(end)? == start).then_some(end)
    }

    /// The address of its newest frame.
    pub fn newest_frame(self) -> usize {
        self.field(NEWEST_FRAME)
    }

    /// Where the code that made a frame is to go on. `None` if the frame is not on the stack.
    pub fn return_address(self, frame: usize) -> Option<usize> {
        let (stack, newest) = (self.stack(), self.newest_frame());
        let is_there = stack.contains(&newest) && frame >= newest && frame + 2 * FRAME_WORDS * WORD <= stack.end;
        // SAFETY: the frame and the one before it lie within the stack.
        is_there.then(|| unsafe { word(frame, FRAME_WORDS + FRAME_COUNTER) })
    }

    pub fn stack_bytes(self) -> u64 {
        (self.field(STACK_WORDS) * WORD) as u64
    }

    /// Its frames of Ruby code, newest first. They fill the end of the stack, or else their size is not as expected.
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = Frame> {
        let (stack, newest) = (self.stack(), self.field(NEWEST_FRAME));
        let fits = stack.contains(&newest) && (stack.end - newest) % (FRAME_WORDS * WORD) == 0;
        (if fits { newest..stack.end } else { 0..0 }).step_by(FRAME_WORDS * WORD).filter_map(|frame| {
            // SAFETY: the whole frame lies within the stack.
            let words = unsafe { *(frame as *const [usize; FRAME_WORDS]) };
            (words[FRAME_COUNTER] != 0).then(|| Frame {
                counter: words[FRAME_COUNTER],
                code: words[FRAME_CODE] as VALUE,
                receiver: words[FRAME_RECEIVER] as VALUE,
                environment: words[FRAME_POINTER],
            })
        })
    }
}
