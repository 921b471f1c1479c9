//! Reads one object without calling a Ruby method or allocating a Ruby object.

use rb_sys::ruby_value_type::{self as Type, *};
use rb_sys::{ID, VALUE};
use std::ffi::{CStr, c_char, c_int};
use std::slice;

unsafe extern "C" {
    fn rb_obj_memsize_of(object: VALUE) -> usize;
    fn rb_objspace_internal_object_p(object: VALUE) -> c_int;
    fn rb_objspace_data_type_name(object: VALUE) -> *const c_char;
    fn rb_imemo_name(kind: c_int) -> *const c_char;
}

/// The smallest slot of any Ruby, in words.
pub const SLOT_WORDS: usize = 5;

/// A C type, by the address of its name. Another extension may give its own type the same name as one of Ruby's.
#[derive(Clone, Copy, PartialEq)]
pub struct DataType(usize);

/// An object on the Ruby heap that can neither move nor be freed while this value is in use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object(VALUE);

impl Object {
    /// `None` for an immediate value and for a slot that holds no object.
    ///
    /// # Safety
    /// `value` is an immediate or a heap slot, and the GC stays off, or the object pinned, while the result is used.
    #[inline]
    pub unsafe fn new(value: VALUE) -> Option<Self> {
        let object = Self(value);
        (!rb_sys::SPECIAL_CONST_P(value) && !matches!(object.ty(), RUBY_T_NONE | RUBY_T_ZOMBIE | RUBY_T_MOVED))
            .then_some(object)
    }

    /// Does not touch the object's memory.
    ///
    /// # Safety
    /// As for [`Self::new`], and `value` is known to be an object.
    #[inline]
    pub unsafe fn new_unchecked(value: VALUE) -> Self {
        Self(value)
    }

    /// An object that this one refers to, which therefore lives as long.
    #[inline]
    fn child(self, value: VALUE) -> Option<Self> {
        // SAFETY: every caller read `value` from a field of `self` that the GC marks.
        unsafe { Self::new(value) }
    }

    #[inline]
    pub fn value(self) -> VALUE {
        self.0
    }

    #[inline]
    pub fn words(self) -> [VALUE; SLOT_WORDS] {
        // SAFETY: every slot is at least this long.
        unsafe { *(self.0 as *const [VALUE; SLOT_WORDS]) }
    }

    #[inline]
    pub fn has_flag(self, mask: VALUE) -> bool {
        self.words()[0] & mask != 0
    }

    #[inline]
    pub fn ty(self) -> Type {
        // SAFETY: `self` is a heap slot.
        unsafe { rb_sys::RB_BUILTIN_TYPE(self.0) }
    }

    /// Its singleton class or class, or 0 if Ruby code cannot see it.
    #[inline]
    pub fn class_value(self) -> VALUE {
        if matches!(self.ty(), RUBY_T_IMEMO | RUBY_T_NODE) { 0 } else { self.words()[1] }
    }

    pub fn class(self) -> Option<Self> {
        self.child(self.class_value())
    }

    pub fn real_class(self) -> Option<Self> {
        self.class()?.first_real()
    }

    pub fn is_singleton(self) -> bool {
        self.ty() == RUBY_T_CLASS && self.first_real() != Some(self)
    }

    /// From this class up, the first that is neither a singleton class nor a proxy.
    fn first_real(self) -> Option<Self> {
        // SAFETY: both callers give a class or module, and it only follows superclass pointers.
        self.child(unsafe { rb_sys::rb_class_real(self.0) })
    }

    /// Whether `ObjectSpace.each_object` skips it.
    pub fn is_internal(self) -> bool {
        // SAFETY: it takes any heap object.
        unsafe { rb_objspace_internal_object_p(self.0) != 0 }
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        // SAFETY: it takes any heap object that is fully built, and no other Ruby thread runs to build one.
        unsafe { rb_obj_memsize_of(self.0) as u64 }
    }

    #[inline]
    pub fn imemo_type(self) -> Option<c_int> {
        (self.ty() == RUBY_T_IMEMO)
            .then(|| (self.words()[0] >> rb_sys::ruby_fl_ushift::RUBY_FL_USHIFT as u32) as c_int & 0xf)
    }

    pub fn imemo_name(self) -> Option<&'static CStr> {
        // SAFETY: the type is that of a real IMEMO, and its name is a literal.
        self.imemo_type().map(|kind| unsafe { CStr::from_ptr(rb_imemo_name(kind)) })
    }

    /// The address of the C type's name, which tells types apart without reading it. Null for any other object.
    #[inline]
    pub fn data_type_id(self) -> *const c_char {
        // SAFETY: it takes any T_DATA.
        if self.ty() == RUBY_T_DATA { unsafe { rb_objspace_data_type_name(self.0) } } else { std::ptr::null() }
    }

    pub fn data_type(self) -> Option<DataType> {
        let name = self.data_type_id();
        (!name.is_null()).then_some(DataType(name as usize))
    }

    pub fn data_type_name(&self) -> Option<&CStr> {
        let name = self.data_type_id();
        // SAFETY: a type's name is a C string that outlives its instances.
        (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })
    }

    /// The address of the C struct behind a typed T_DATA, once it has one.
    pub fn data(self) -> Option<usize> {
        // SAFETY: only a typed T_DATA has a type name.
        let data = self.data_type_name().map(|_| unsafe { rb_sys::RTYPEDDATA_GET_DATA(self.0) } as usize);
        data.filter(|&data| data != 0)
    }

    /// Empty unless it is an Array.
    #[inline]
    pub fn elements(&self) -> &[VALUE] {
        // SAFETY: it is an Array, and no Ruby code runs to change it.
        unsafe {
            match if self.ty() == RUBY_T_ARRAY { rb_sys::RARRAY_LEN(self.0) } else { 0 } {
                0 => &[],
                len => slice::from_raw_parts(rb_sys::RARRAY_CONST_PTR(self.0), len as usize),
            }
        }
    }

    pub fn element(self, index: usize) -> Option<Self> {
        self.child(*self.elements().get(index)?)
    }

    /// The size of a String in bytes, or else 0.
    #[inline]
    pub fn string_len(self) -> usize {
        // SAFETY: it is a String.
        if self.ty() == RUBY_T_STRING { unsafe { rb_sys::RSTRING_LEN(self.0) as usize } } else { 0 }
    }

    /// `None` if it is empty or no String.
    #[inline]
    fn string_bytes(&self) -> Option<&[u8]> {
        let len = self.string_len();
        // SAFETY: a String that is not empty has this many bytes.
        (len > 0).then(|| unsafe { slice::from_raw_parts(rb_sys::RSTRING_PTR(self.0).cast(), len) })
    }

    #[inline]
    pub fn last_byte(self) -> Option<u8> {
        self.string_bytes()?.last().copied()
    }

    /// A String's text, with invalid UTF-8 replaced. `None` if it is empty or no String.
    pub fn text(self) -> Option<String> {
        let bytes = self.string_bytes()?;
        // The strict check is several times as quick.
        Some(std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), String::from))
    }

    /// False only if this String or Array certainly has a buffer of its own.
    #[inline]
    pub fn may_share(self) -> bool {
        let on_heap = self.ty() != RUBY_T_STRING || self.has_flag(rb_sys::ruby_rstring_flags::RSTRING_NOEMBED as VALUE);
        on_heap && self.has_flag(rb_sys::ruby_fl_type::RUBY_ELTS_SHARED as VALUE)
    }

    /// The values of a Struct or Data, and none for any other object.
    #[inline]
    pub fn members(self) -> impl ExactSizeIterator<Item = VALUE> {
        // SAFETY: it is a Struct, so it has a size, and the indexes are below that.
        unsafe {
            let size = if self.ty() == RUBY_T_STRUCT { rb_sys::FIX2LONG(rb_sys::rb_struct_size(self.0)) } else { 0 };
            (0..size as usize).map(move |index| rb_sys::rb_struct_aref(self.0, rb_sys::LONG2FIX(index as _)))
        }
    }

    #[inline]
    pub fn is_module(self) -> bool {
        matches!(self.ty(), RUBY_T_CLASS | RUBY_T_MODULE)
    }

    /// A module's name. One nested in an anonymous module has none, because its path would hold an address.
    #[inline]
    pub fn module_name(self) -> Option<String> {
        // SAFETY: it is a module, and the cached path is only looked up.
        let path = self.is_module().then(|| unsafe { rb_sys::rb_class_path_cached(self.0) })?;
        self.child(path)?.text().filter(|name| !name.starts_with("#<"))
    }

    /// A module and what follows it in method lookup, with the proxies of included modules.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        let parent = |module: &Self| {
            // SAFETY: `module` is a class, a module or a proxy, and this reads one field of it.
            module.child(unsafe { rb_sys::rb_class_get_superclass(module.0) })
        };
        std::iter::successors(self.is_module().then_some(self), parent)
    }
}

/// `None` for the VM's nameless IDs.
pub fn id_name(id: ID) -> Option<String> {
    // SAFETY: the lookup gives 0 or a String that the symbol table keeps, and it is copied at once.
    unsafe { Object::new(rb_sys::rb_id2str(id)) }?.text()
}

/// # Safety
/// `value` is a Ruby value that is alive.
pub unsafe fn symbol_name(value: VALUE) -> Option<String> {
    // SAFETY: a Symbol keeps its String, and it is copied at once.
    unsafe { rb_sys::RB_SYMBOL_P(value).then(|| Object::new(rb_sys::rb_sym2str(value)))??.text() }
}
