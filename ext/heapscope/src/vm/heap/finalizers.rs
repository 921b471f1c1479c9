//! Finds the finalizers that are written in Ruby.
//!
//! Ruby 3.4 and later leave the table of finalizers out of the roots that they report, so its values are found by
//! their shape: hidden Arrays of things to call, which nothing else reaches.

use super::layout::Layout;
use super::modules::own_methods;
use super::object::Object;
use super::pages::Page;
use super::pause::Pause;
use super::ractors::ractor_count;
use crate::vm::base::headroom::has_stack;
use crate::vm::base::modular_gc::gc_refusal;
use heapscope_core::Result;
use magnus::{Error, Ruby};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;

/// How many objects have one, once those that are due have run. `None` if the heap cannot be read.
pub fn count(ruby: &Ruby) -> std::result::Result<Option<usize>, Error> {
    drop(Pause::begin(ruby)); // It finishes a sweep, which makes more of them due.
    ruby.thread_check_ints()?;
    if gc_refusal().is_some() || !has_stack(ruby) || ractor_count(ruby)? != Some(1) {
        return Ok(None);
    }
    let pause = Pause::begin(ruby);
    let has_one = |object: &Object| object.has_flag(rb_sys::ruby_fl_type::RUBY_FL_FINALIZE as VALUE);
    pause.run(ruby, || Ok(Some(Page::all(&pause)?.into_iter().flat_map(Page::slots).flatten().filter(has_one).count())))
}

pub fn first_list(unreached: impl Iterator<Item = Object>) -> Result<Option<Object>> {
    if cfg!(ruby_gte_3_4) {
        for object in unreached {
            if may_be_list(object) && is_list(object)? {
                return Ok(Some(object));
            }
        }
    }
    Ok(None)
}

/// A frozen Array would be a buffer that other Arrays share.
fn may_be_list(object: Object) -> bool {
    object.ty() == RUBY_T_ARRAY
        && object.class_value() == 0
        && !object.has_flag(rb_sys::ruby_fl_type::RUBY_FL_FREEZE as VALUE)
}

fn is_list(list: Object) -> Result<bool> {
    // Some versions put the object's id first.
    let first = usize::from(list.elements().first().is_some_and(|&id| rb_sys::FIXNUM_P(id)));
    for index in first..list.elements().len() {
        if !list.element(index).map_or(Ok(false), is_callable)? {
            return Ok(false);
        }
    }
    Ok(first < list.elements().len())
}

/// A method lookup would allocate a cache entry, so this reads the method tables.
fn is_callable(object: Object) -> Result<bool> {
    if object.data_type_name().is_some_and(|name| name == c"proc" || name == c"method") {
        return Ok(true);
    }
    let mut references = Vec::new();
    for ancestor in object.class().into_iter().flat_map(Object::lineage) {
        let module = if ancestor.is_module() { ancestor } else { ancestor.class().unwrap_or(ancestor) };
        references.clear();
        module.references(&mut references)?;
        if own_methods(module, &references)?.iter().any(|method| method.name == Layout::get().call) {
            return Ok(true);
        }
    }
    Ok(false)
}
