//! The VM's iterators, as closures. An error or a panic in a closure ends the iteration and never crosses C frames.

use super::object::Object;
use crate::vm::base::headroom::has_stack_for;
use heapscope_core::{Error, Result, TryPush};
use magnus::rb_sys::protect;
use rb_sys::ruby_value_type::*;
use rb_sys::{ID, VALUE};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

type PairCallback = unsafe extern "C" fn(VALUE, VALUE, *mut c_void) -> c_int;
type RootCallback = unsafe extern "C" fn(*const c_char, VALUE, *mut c_void);
type PageCallback = unsafe extern "C" fn(usize, usize, usize, *mut c_void) -> c_int;

/// From Ruby 3.2, `rb_ivar_foreach` recurses once for each variable. Its frame is 32 to 64 bytes on x86-64.
const STACK_PER_VARIABLE: usize = 128;
/// Every walk has the stack for this many.
const FEW_VARIABLES: usize = 128;

#[allow(clashing_extern_declarations)]
unsafe extern "C" {
    fn rb_objspace_each_objects(callback: PageCallback, data: *mut c_void);
    fn rb_objspace_reachable_objects_from(
        from: VALUE,
        callback: unsafe extern "C" fn(VALUE, *mut c_void),
        data: *mut c_void,
    );
    fn rb_objspace_reachable_objects_from_root(callback: RootCallback, data: *mut c_void);
    fn rb_ivar_foreach(object: VALUE, callback: PairCallback, data: *mut c_void);
    fn rb_hash_stlike_foreach(hash: VALUE, callback: PairCallback, data: *mut c_void) -> c_int;
    fn rb_st_foreach(table: *mut c_void, callback: PairCallback, data: *mut c_void) -> c_int;
    fn rb_st_free_table(table: *mut c_void);
}

pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Inconsistent("the heap walk panicked".into())))
}

struct Visitor<F> {
    visit: F,
    outcome: Result<()>,
}

impl<F> Visitor<F> {
    #[inline]
    fn run(visit: F, iterate: impl FnOnce(*mut c_void)) -> Result<()> {
        let mut visitor = Self { visit, outcome: Ok(()) };
        iterate((&raw mut visitor).cast());
        visitor.outcome
    }

    /// Gives the C iterator 0 to go on, or 1 to stop.
    ///
    /// # Safety
    /// `data` is the pointer that [`Self::run`] gave for this `F`.
    #[inline]
    unsafe fn step(data: *mut c_void, call: impl FnOnce(&mut F) -> Result<()>) -> c_int {
        // SAFETY: `run` keeps the visitor alive and does not touch it meanwhile.
        let visitor = unsafe { &mut *data.cast::<Self>() };
        if visitor.outcome.is_ok() {
            if let Err(error) = without_panic(|| call(&mut visitor.visit)) {
                visitor.outcome = Err(error);
            }
        }
        visitor.outcome.is_err().into()
    }
}

unsafe extern "C" fn pair<F: FnMut(VALUE, VALUE) -> Result<()>>(key: VALUE, value: VALUE, data: *mut c_void) -> c_int {
    // SAFETY: the iterator passes on the visitor.
    unsafe { Visitor::<F>::step(data, |visit| visit(key, value)) }
}

/// Visits each heap page as its start, end and slot size.
pub fn each_page<F: FnMut(usize, usize, usize) -> Result<()>>(visit: F) -> Result<()> {
    unsafe extern "C" fn page<F: FnMut(usize, usize, usize) -> Result<()>>(
        start: usize,
        end: usize,
        stride: usize,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: the iterator passes on the visitor.
        unsafe { Visitor::<F>::step(data, |visit| visit(start, end, stride)) }
    }
    // SAFETY: the callback matches the visitor.
    Visitor::run(visit, |data| unsafe { rb_objspace_each_objects(page::<F>, data) })
}

/// Visits each of the GC's roots, with the VM's name for its category.
pub fn each_root<F: FnMut(&CStr, VALUE) -> Result<()>>(visit: F) -> Result<()> {
    unsafe extern "C" fn root<F: FnMut(&CStr, VALUE) -> Result<()>>(
        category: *const c_char,
        value: VALUE,
        data: *mut c_void,
    ) {
        // SAFETY: the iterator passes on the visitor, and a category is a literal.
        unsafe {
            let category = if category.is_null() { c"vm" } else { CStr::from_ptr(category) };
            Visitor::<F>::step(data, |visit| visit(category, value));
        }
    }
    // SAFETY: the callback matches the visitor.
    Visitor::run(visit, |data| unsafe { rb_objspace_reachable_objects_from_root(root::<F>, data) })
}

impl Object {
    /// Appends what the GC would mark from this object. Weak references are not among it.
    #[inline]
    pub fn references(self, found: &mut Vec<Object>) -> Result<()> {
        self.each_reference(|reference| found.try_push(reference))
    }

    /// Visits those. `visit` must not ask for another object's.
    #[inline]
    pub fn each_reference<F: FnMut(Object) -> Result<()>>(self, visit: F) -> Result<()> {
        unsafe extern "C" fn reference<F: FnMut(Object) -> Result<()>>(value: VALUE, data: *mut c_void) {
            // SAFETY: the iterator passes on the visitor. The GC reports only objects, which live as long as their owner.
            unsafe { Visitor::<F>::step(data, |visit| visit(Object::new_unchecked(value))) };
        }
        // SAFETY: the callback matches the visitor.
        Visitor::run(visit, |data| unsafe { rb_objspace_reachable_objects_from(self.value(), reference::<F>, data) })
    }

    #[inline]
    pub fn variables(self) -> Variables {
        let may_have_any = match self.ty() {
            RUBY_T_IMEMO | RUBY_T_NODE | RUBY_T_ICLASS => false,
            RUBY_T_OBJECT | RUBY_T_CLASS | RUBY_T_MODULE => true,
            #[cfg(ruby_lt_4_0)]
            _ => self.has_flag(rb_sys::ruby_fl_type::RUBY_FL_EXIVAR as VALUE),
            #[cfg(ruby_gte_4_0)]
            _ => true,
        };
        // SAFETY: it takes any object, and only counts.
        let count = || unsafe { rb_sys::rb_ivar_count(self.value()) as usize };
        Variables { owner: self, may_have_any, count: if cfg!(ruby_gte_3_2) && may_have_any { count() } else { 0 } }
    }

    /// The object in a field that C code keeps under a name without `@`.
    pub fn hidden_field(self, name: ID) -> Result<Option<Object>> {
        let mut found = None;
        self.variables().each(|id, value| {
            if id == name {
                // SAFETY: `self` keeps its variables alive.
                found = unsafe { Object::new(value) };
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Visits a Hash's keys and values. It hashes nothing, and does not mark the Hash as being iterated.
    #[inline]
    pub fn each_entry<F: FnMut(VALUE, VALUE) -> Result<()>>(self, visit: F) -> Result<()> {
        if self.ty() != RUBY_T_HASH {
            return Ok(());
        }
        // SAFETY: the callback matches the visitor, and the object is a Hash.
        Visitor::run(visit, |data| unsafe {
            rb_hash_stlike_foreach(self.value(), pair::<F>, data);
        })
    }

    /// Visits a module's own constants, private ones too, as a name and the address of the VM's entry for it.
    pub fn each_constant_entry<F: FnMut(ID, VALUE) -> Result<()>>(self, visit: F) -> Result<()> {
        if !self.is_module() {
            return Ok(());
        }
        // SAFETY: it is a module. Only a lack of memory raises, and that jump must not skip the drops of the walk.
        let table = protect(|| unsafe { rb_sys::rb_mod_const_at(self.value(), std::ptr::null_mut()) } as VALUE);
        let table = table.map_err(|_| Error::OutOfMemory)? as *mut c_void;
        // SAFETY: the callback matches the visitor. The table is a copy that the caller must free.
        Visitor::run(visit, |data| unsafe {
            rb_st_foreach(table, pair::<F>, data);
            rb_st_free_table(table);
        })
    }
}

/// An object's instance variables, its class variables, and the fields that C code keeps under other names.
#[derive(Clone, Copy)]
pub struct Variables {
    owner: Object,
    /// What its type and flags say.
    may_have_any: bool,
    /// It is 0 on Ruby 3.1, which lists any number of them without recursion.
    pub count: usize,
}

impl Variables {
    /// False only if there certainly are none. Not for plain objects and modules, which keep their own.
    #[inline]
    pub fn may_exist(self) -> bool {
        if cfg!(ruby_gte_4_0) { self.count != 0 } else { self.may_have_any }
    }

    /// False if it visited none because listing them would overflow the machine stack.
    #[inline]
    pub fn each<F: FnMut(ID, VALUE) -> Result<()>>(self, visit: F) -> Result<bool> {
        // Ruby 3.1 looks the names up in the class, which a hidden object lacks.
        if !self.may_have_any || (cfg!(ruby_lt_3_2) && self.owner.class_value() == 0) {
            return Ok(true);
        }
        // SAFETY: an `Object` is used only with the GVL.
        if self.count > FEW_VARIABLES && !unsafe { has_stack_for(self.count * STACK_PER_VARIABLE) } {
            return Ok(false);
        }
        // SAFETY: the callback matches the visitor, and the object is one that can have variables.
        Visitor::run(visit, |data| unsafe { rb_ivar_foreach(self.owner.value(), pair::<F>, data) }).map(|()| true)
    }
}
