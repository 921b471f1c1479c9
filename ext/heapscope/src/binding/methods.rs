//! `method!` and `function!`, which take the place of magnus's macros of those names.
//!
//! magnus makes the exception of an `Error::new` as it raises it, and aborts the process if a `Thread#kill` or a
//! `throw` arrives in that exception's `initialize`. These macros make it first, so such a jump is passed on. The
//! place of the failure cannot do that, because no Ruby code may run while a walk holds the GC or the reserve.

use magnus::error::ErrorType;
use magnus::{Class, Error, Module, RClass, RModule, Ruby, TypedData};

/// Defines the class that wraps `T`, and has magnus look it up now.
///
/// Otherwise magnus calls `const_get` on first use, under a lock. A thread that is switched out in that call leaves the
/// next one waiting for the lock with the GVL held, and the process hangs for good.
pub fn wrapper<T: TypedData>(ruby: &Ruby, native: RModule, name: &str) -> Result<RClass, Error> {
    native.define_class(name, ruby.class_object())?;
    Ok(T::class(ruby))
}

/// The error with its exception made, or whatever interrupted the making.
#[cold]
pub fn with_exception(error: Error) -> Error {
    match error.error_type() {
        ErrorType::Error(class, message) => class.new_instance((&**message,)).map_or_else(|jump| jump, Error::from),
        _ => error,
    }
}

/// magnus has two traits for each arity: one for a body that takes `&Ruby` first, and one for a body that does not.
macro_rules! bind {
    ($kind:ident, $body:expr, $arity:tt, $plain:ident, $with_ruby:ident $(, $value:ident)*) => {{
        fn call(ruby: &magnus::Ruby $(, $value: magnus::Value)*) -> Result<magnus::Value, magnus::Error> {
            #[allow(unused_imports)]
            use magnus::method::{$plain, $with_ruby};
            $body.call_convert_value(ruby $(, $value)*).map_err($crate::binding::methods::with_exception)
        }
        magnus::$kind!(call, $arity)
    }};
}

macro_rules! method {
    ($body:expr, 0) => {
        bind!(method, $body, 0, Method0, RubyMethod0, this)
    };
    ($body:expr, 1) => {
        bind!(method, $body, 1, Method1, RubyMethod1, this, a)
    };
    ($body:expr, 2) => {
        bind!(method, $body, 2, Method2, RubyMethod2, this, a, b)
    };
    ($body:expr, 3) => {
        bind!(method, $body, 3, Method3, RubyMethod3, this, a, b, c)
    };
    ($body:expr, 4) => {
        bind!(method, $body, 4, Method4, RubyMethod4, this, a, b, c, d)
    };
}

macro_rules! function {
    ($body:expr, 0) => {
        bind!(function, $body, 0, Function0, RubyFunction0)
    };
    ($body:expr, 1) => {
        bind!(function, $body, 1, Function1, RubyFunction1, a)
    };
    ($body:expr, 2) => {
        bind!(function, $body, 2, Function2, RubyFunction2, a, b)
    };
    ($body:expr, 3) => {
        bind!(function, $body, 3, Function3, RubyFunction3, a, b, c)
    };
    ($body:expr, 4) => {
        bind!(function, $body, 4, Function4, RubyFunction4, a, b, c, d)
    };
    ($body:expr, 5) => {
        bind!(function, $body, 5, Function5, RubyFunction5, a, b, c, d, e)
    };
    ($body:expr, 6) => {
        bind!(function, $body, 6, Function6, RubyFunction6, a, b, c, d, e, f)
    };
}
