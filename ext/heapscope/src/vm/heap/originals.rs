//! The few core methods that have no C function, saved at load so that a later override never runs.

use super::object::Object;
use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::value::{Opaque, ReprValue};
use magnus::{Error, Module, RArray, Ruby, TryConvert, Value};
use rb_sys::{Qnil, VALUE};
use std::sync::OnceLock;

/// Method objects. One is `None` if the application had replaced the method, in place, before the gem loaded.
struct Originals {
    thread_list: Option<Opaque<Value>>,
    /// `bind_call` of the unbound `Thread#name`.
    thread_name: Option<Opaque<Value>>,
    ractor_count: Option<Opaque<Value>>,
    main: Opaque<Value>,
}

static ORIGINALS: OnceLock<Originals> = OnceLock::new();

pub fn save(ruby: &Ruby) -> Result<(), Error> {
    let keep = |value: Value| {
        ruby.gc_register_mark_object(value);
        Opaque::from(value)
    };
    let (object, thread) = (ruby.class_object(), ruby.class_thread().as_value());
    let name = beneath_overrides(thread.funcall("instance_method", (ruby.to_symbol("name"),))?)?;
    let originals = Originals {
        thread_list: beneath_overrides(method(ruby, thread, "list")?)?.map(keep),
        thread_name: name.map(|name| method(ruby, name, "bind_call")).transpose()?.map(keep),
        ractor_count: beneath_overrides(method(ruby, object.const_get("Ractor")?, "count")?)?.map(keep),
        main: keep(object.const_get::<_, Value>("TOPLEVEL_BINDING")?.funcall("receiver", ())?),
    };
    ORIGINALS.get_or_init(|| originals);
    Ok(())
}

fn method(ruby: &Ruby, receiver: Value, name: &str) -> Result<Value, Error> {
    let name = ruby.to_symbol(name).as_raw();
    // SAFETY: both arguments are alive, and the result is a Method.
    unsafe { protect(|| rb_sys::rb_obj_method(receiver.as_raw(), name)).map(|raw| Value::from_raw(raw)) }
}

fn beneath_overrides(method: Value) -> Result<Option<Value>, Error> {
    let mut next = Some(method);
    while let Some(method) = next {
        let location: Option<RArray> = method.funcall("source_location", ())?;
        let file = location.map(|location| location.entry::<Value>(0)).transpose()?.and_then(text);
        if file.is_none_or(|file| file.starts_with("<internal:")) {
            break;
        }
        next = method.funcall("super_method", ())?;
    }
    Ok(next)
}

fn text(string: Value) -> Option<String> {
    // SAFETY: the text is copied before anything can run the GC.
    unsafe { Object::new(string.as_raw()) }?.text()
}

fn call<T: TryConvert>(
    ruby: &Ruby,
    pick: fn(&Originals) -> Option<Opaque<Value>>,
    arguments: &[VALUE],
) -> Result<Option<T>, Error> {
    let Some(method) = ORIGINALS.get().and_then(pick) else { return Ok(None) };
    let method = ruby.get_inner(method).as_raw();
    // SAFETY: `method` is a pinned Method, and the arguments are on the caller's stack.
    let result = unsafe {
        Value::from_raw(protect(|| {
            rb_sys::rb_method_call_with_block(arguments.len() as _, arguments.as_ptr(), method, Qnil as VALUE)
        })?)
    };
    T::try_convert(result).map(Some)
}

/// The top-level `self`.
pub fn main_object(ruby: &Ruby) -> Option<Value> {
    ORIGINALS.get().map(|originals| ruby.get_inner(originals.main))
}

pub fn living_threads(ruby: &Ruby) -> Result<RArray, Error> {
    let known = || ruby.ary_new_from_values(&[ruby.thread_main(), ruby.thread_current()]);
    Ok(call(ruby, |originals| originals.thread_list, &[])?.unwrap_or_else(known))
}

pub fn thread_name(ruby: &Ruby, thread: Value) -> Result<Option<String>, Error> {
    Ok(call(ruby, |originals| originals.thread_name, &[thread.as_raw()])?.and_then(text))
}

pub fn ractor_count(ruby: &Ruby) -> Result<Option<usize>, Error> {
    call(ruby, |originals| originals.ractor_count, &[])
}
