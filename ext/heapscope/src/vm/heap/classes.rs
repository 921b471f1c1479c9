//! Gives each object the class name and kind that the census and the graph share.

use super::layout::Layout;
use super::memo::MAX_REMEMBERED;
use super::object::Object;
use heapscope_core::heap::{Class, ClassId, Kind};
use heapscope_core::{Result, TryPush};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Objects with the same key have the same class and kind: the class pointer, and the type in the VM.
type Key = (VALUE, usize);

const RECENT: usize = 1024;

pub struct Entry {
    pub class: Class,
    /// Whether it is one of heapscope's own classes.
    pub own: bool,
    /// What a walk's sink calls it, once an instance has been reached.
    pub id: Option<ClassId>,
}

/// Numbers the classes seen. Several entries may have the same name.
pub struct Classes {
    recent: Box<[(Key, u32); RECENT]>,
    known: FxHashMap<Key, u32>,
    pub entries: Vec<Entry>,
}

impl Classes {
    pub fn new() -> Self {
        Self { recent: Box::new([((0, 0), 0); RECENT]), known: FxHashMap::default(), entries: Vec::new() }
    }

    #[inline(always)]
    pub fn index_of(&mut self, object: Object) -> Result<usize> {
        let key = (object.class_value(), type_key(object));
        let place = ((key.0 as usize >> 3) ^ key.1) % RECENT;
        if self.recent[place].0 != key {
            self.recent[place] = (key, self.look_up(object, key)?);
        }
        Ok(self.recent[place].1 as usize)
    }

    /// For a caller that keeps no index. It may forget the other entries.
    #[inline(always)]
    pub fn entry_of(&mut self, object: Object) -> Result<&mut Entry> {
        if self.entries.len() == MAX_REMEMBERED {
            self.forget();
        }
        let index = self.index_of(object)?;
        Ok(&mut self.entries[index])
    }

    #[cold]
    #[inline(never)]
    fn forget(&mut self) {
        *self = Self::new();
    }

    /// Goes by the real class, so that singleton classes add no entries.
    #[cold]
    fn look_up(&mut self, object: Object, (_, ty): Key) -> Result<u32> {
        let real = if object.ty() == RUBY_T_ICLASS { None } else { object.real_class() };
        let key = (real.map_or(0, Object::value), ty);
        if let Some(&index) = self.known.get(&key) {
            return Ok(index);
        }
        let name = real.filter(|_| !object.is_internal()).map_or_else(|| hidden_name(object), class_name);
        let index = self.entries.len() as u32;
        self.entries.try_push(Entry {
            own: Class::names_own(&name),
            class: Class { name, kind: kind(object) },
            id: None,
        })?;
        self.known.try_reserve(1)?;
        self.known.insert(key, index);
        Ok(index)
    }
}

/// Never 0.
#[inline]
fn type_key(object: Object) -> usize {
    let ty = object.ty();
    let detail = match ty {
        RUBY_T_IMEMO => object.imemo_type().unwrap_or(0) as usize,
        RUBY_T_DATA => object.data_type_id() as usize,
        RUBY_T_CLASS => object.is_internal().into(),
        _ => 0,
    };
    detail << 5 | ty as usize
}

pub fn class_name(class: Object) -> String {
    class.module_name().unwrap_or_else(|| {
        let parent = class.lineage().find_map(Object::module_name);
        format!("(anonymous {})", parent.as_deref().unwrap_or("BasicObject"))
    })
}

fn hidden_name(object: Object) -> String {
    if let Some(name) = object.imemo_name() {
        return Class::imemo_name(&name.to_string_lossy());
    }
    let name = match object.ty() {
        RUBY_T_ICLASS => return Class::PROXY.into(),
        RUBY_T_STRING => "String".into(),
        RUBY_T_ARRAY => "Array".into(),
        RUBY_T_HASH => "Hash".into(),
        RUBY_T_CLASS => "Class".into(),
        RUBY_T_MODULE => "Module".into(),
        _ => object.data_type_name().map_or("Object".into(), |name| name.to_string_lossy()),
    };
    format!("(internal {name})")
}

fn kind(object: Object) -> Kind {
    match object.ty() {
        RUBY_T_OBJECT | RUBY_T_STRUCT => Kind::Object,
        RUBY_T_ARRAY => Kind::Array,
        RUBY_T_HASH => Kind::Hash,
        RUBY_T_STRING => Kind::String,
        RUBY_T_CLASS | RUBY_T_MODULE => Kind::Module,
        RUBY_T_ICLASS | RUBY_T_NODE => Kind::Code,
        RUBY_T_IMEMO => Kind::of_imemo(object.imemo_name().unwrap_or_default().to_bytes()),
        _ => Kind::of_struct(object.data_type_name().unwrap_or_default().to_bytes()),
    }
}

/// The bytes that an object uses, given the VM's figure. That has a thread's whole stack, which is mostly never touched.
#[inline]
pub fn real_bytes(object: Object, bytes: u64, kind: Kind) -> u64 {
    /// About the size of the VM's record of a thread.
    const THREAD_BYTES: u64 = 512;

    if kind != Kind::Thread {
        return bytes;
    }
    match Layout::get().fibers.and_then(|layout| layout.running_in(object)) {
        Some(context) => bytes.checked_sub(context.stack_bytes()).unwrap_or(bytes),
        None => bytes.min(THREAD_BYTES),
    }
}

/// What traces tell apart among new objects.
#[derive(Clone, Copy, PartialEq)]
pub enum Novelty {
    Plain = 1,
    /// One of the caches that merely calling code makes.
    Cache,
    Compiled,
}

/// For an object in the allocation hook.
///
/// # Safety
/// The calling thread holds the GVL, and the object has its flags and its class.
#[inline]
pub unsafe fn novelty(object: rb_sys::VALUE) -> Novelty {
    /// For each of the 16 types of IMEMO, its [`Novelty`], or 0 until one was seen.
    static KINDS: [AtomicU8; 16] = [const { AtomicU8::new(0) }; 16];
    // SAFETY: the caller's promise. Only the flags and the class are read.
    let object = unsafe { Object::new_unchecked(object) };
    let Some(imemo) = object.imemo_type() else {
        // Ruby 4.0 keeps its tables of call caches in hidden T_DATA, whose type is not set yet.
        let is_cache = cfg!(ruby_gte_4_0) && object.ty() == RUBY_T_DATA && object.class_value() == 0;
        return if is_cache { Novelty::Cache } else { Novelty::Plain };
    };
    let known = &KINDS[imemo as usize % KINDS.len()];
    if known.load(Relaxed) == 0 {
        let is_compiled = object.imemo_name().is_some_and(|name| name.to_bytes().ends_with(b"iseq"));
        let other = if is_compiled { Novelty::Compiled } else { Novelty::Plain };
        known.store(if kind(object) == Kind::Cache { Novelty::Cache } else { other } as u8, Relaxed);
    }
    [Novelty::Cache, Novelty::Compiled]
        .into_iter()
        .find(|&it| it as u8 == known.load(Relaxed))
        .unwrap_or(Novelty::Plain)
}

/// # Safety
/// As for [`novelty`].
#[inline]
pub unsafe fn slot_size(object: rb_sys::VALUE) -> usize {
    #[cfg(ruby_gte_3_2)]
    unsafe extern "C" {
        fn rb_gc_obj_slot_size(object: rb_sys::VALUE) -> usize;
    }
    #[cfg(not(ruby_gte_3_2))]
    unsafe fn rb_gc_obj_slot_size(_: rb_sys::VALUE) -> usize {
        size_of::<[usize; 5]>()
    }
    // SAFETY: it reads the header of the object's page.
    unsafe { rb_gc_obj_slot_size(object) }
}

/// The name of the class of an object in the allocation hook. The VM makes many objects before it gives them one.
///
/// # Safety
/// As for [`novelty`].
pub unsafe fn new_object_class(object: rb_sys::VALUE) -> String {
    // SAFETY: the caller's promise. A T_DATA's type is not set yet, and is not read.
    let object = unsafe { Object::new_unchecked(object) };
    match object.ty() {
        RUBY_T_IMEMO | RUBY_T_ICLASS => hidden_name(object),
        RUBY_T_CLASS => "Class".into(),
        ty => match object.real_class() {
            Some(class) => class_name(class),
            None if ty == RUBY_T_DATA => "(internal Object)".into(),
            None => hidden_name(object),
        },
    }
}
