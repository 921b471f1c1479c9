//! What is known of the VM's private structs. Each fact is checked against a known object as the extension loads,
//! and where a check fails, the edges that it would have named stay unnamed.

use super::fibers::{Context, FiberLayout};
use super::files::FileLayout;
use super::object::{DataType, Object, SLOT_WORDS};
use super::pause::Pause;
use super::probe::{Probe, word};
use super::ractor_count::RactorCount;
use super::samples::{intern, sample};
use super::scopes::ScopeLayout;
use heapscope_core::Result;
use magnus::Ruby;
use magnus::rb_sys::{AsRawValue, protect};
use rb_sys::{ID, VALUE};
use std::sync::OnceLock;

/// The value follows a constant entry's flags and line.
const CONSTANT_VALUE: usize = 8 / size_of::<usize>();

#[derive(Default)]
pub struct Layout {
    /// The word of a Hash's slot that holds its default value or block.
    pub hash_default: Option<usize>,
    pub scopes: Option<ScopeLayout>,
    pub files: Option<FileLayout>,
    pub fibers: Option<FiberLayout>,
    pub ractors: Option<RactorCount>,
    /// The C type of a Set, which has one from Ruby 4.0.
    set_type: Option<DataType>,
    constants: bool,
    /// The C types of a Proc, a Binding and a Method, if each one's struct begins with its `self`.
    receivers: Vec<DataType>,
    /// The hidden field of a Struct class that lists its members.
    pub members_field: ID,
    /// The hidden field of a Thread that holds its variables.
    pub variables_field: ID,
    pub call: ID,
    pub value: ID,
}

static LAYOUT: OnceLock<Layout> = OnceLock::new();

pub fn check(ruby: &Ruby) {
    let mut layout = Layout {
        members_field: intern(c"__members__"),
        variables_field: intern(c"locals"),
        call: intern(c"call"),
        value: intern(c"value"),
        #[cfg(ruby_gte_4_0)]
        set_type: set_type(),
        ..Layout::default()
    };
    if let Some(probe) = Probe::new() {
        layout.scopes = ScopeLayout::check(ruby, &probe);
        layout.files = FileLayout::check(ruby, &probe);
        layout.receivers = check_receivers(ruby, &probe).unwrap_or_default();
        let _pause = Pause::begin(ruby);
        layout.hash_default = check_hash_default(ruby);
        layout.constants = check_constants(ruby, &probe).is_some();
        layout.fibers = FiberLayout::check(ruby, &probe);
        layout.ractors = RactorCount::check(ruby, &probe);
    }
    LAYOUT.get_or_init(|| layout);
}

impl Layout {
    pub fn get() -> &'static Self {
        LAYOUT.get_or_init(Self::default)
    }

    /// Visits each name, value and entry. A pending autoload has an immediate as its value.
    pub fn each_constant(&self, module: Object, mut visit: impl FnMut(ID, VALUE, VALUE) -> Result<()>) -> Result<()> {
        module.each_constant_entry(|name, entry| {
            // SAFETY: the entry's layout was checked.
            let value = if self.constants { unsafe { word(entry as usize, CONSTANT_VALUE) as VALUE } } else { 0 };
            visit(name, value, entry)
        })
    }

    /// The size of a Set that is implemented in C, as it is from Ruby 4.0.
    pub fn set_size(&self, object: Object) -> Option<u64> {
        if object.data_type()? != self.set_type? {
            return None;
        }
        // SAFETY: it is a Set.
        #[cfg(ruby_gte_4_0)]
        return Some(unsafe { rb_sys::rb_set_size(object.value()) } as u64);
        #[cfg(ruby_lt_4_0)]
        None
    }

    /// The `self` of a Proc, Binding or Method.
    pub fn receiver(&self, object: Object) -> Option<VALUE> {
        let known = self.receivers.contains(&object.data_type()?);
        // SAFETY: the layout of these three was checked.
        object.data().filter(|_| known).map(|data| unsafe { word(data, 0) } as VALUE)
    }
}

/// Stands for the running fiber for as long as that lives. Unlike `rb_fiber_current`, it never makes an object.
///
/// # Safety
/// The calling thread holds the GVL.
#[inline]
pub unsafe fn running_fiber() -> Option<usize> {
    // SAFETY: the caller's promise.
    unsafe { running_context() }.map(Context::address)
}

/// # Safety
/// The calling thread holds the GVL.
#[inline]
pub unsafe fn running_context() -> Option<Context> {
    // SAFETY: the running thread is alive and pinned.
    let thread = unsafe { Object::new_unchecked(rb_sys::rb_thread_current()) };
    Layout::get().fibers?.running_in(thread)
}

#[cfg(ruby_gte_4_0)]
fn set_type() -> Option<DataType> {
    // SAFETY: checks run with the GVL, and nothing can run the GC before the type is read.
    unsafe { Object::new(protect(|| rb_sys::rb_set_new()).ok()?) }?.data_type()
}

fn check_receivers(ruby: &Ruby, probe: &Probe) -> Option<Vec<DataType>> {
    let (samples, _pause) = sample(ruby, "[self, ->{}, binding, ::Kernel.instance_method(:itself).bind(self)]")?;
    let receiver = samples.element(0)?.value() as usize;
    let checked = |sample: Object| {
        sample.data_type().filter(|_| sample.data().and_then(|data| probe.word(data, 0)) == Some(receiver))
    };
    (1..4).map(|index| checked(samples.element(index)?)).collect()
}

fn check_hash_default(ruby: &Ruby) -> Option<usize> {
    let marker = ruby.str_new("").as_raw();
    // SAFETY: the GC is off, and the Hash is new.
    let hash = unsafe { Object::new(protect(|| rb_sys::rb_hash_set_ifnone(rb_sys::rb_hash_new(), marker)).ok()?) }?;
    (2..SLOT_WORDS).find(|&index| hash.words()[index] == marker)
}

fn check_constants(ruby: &Ruby, probe: &Probe) -> Option<()> {
    let (class, name) = (ruby.class_basic_object().as_raw(), intern(c"BasicObject"));
    let mut found = false;
    let visit = |id, entry| {
        found |= id == name && probe.word(entry as usize, CONSTANT_VALUE) == Some(class as usize);
        Ok(())
    };
    // SAFETY: the GC is off.
    unsafe { Object::new(class) }?.each_constant_entry(visit).ok()?;
    found.then_some(())
}
