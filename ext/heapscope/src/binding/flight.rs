//! `Native::Flight`: notes each request, job or trace for as long as it runs, whether or not it is traced.

use super::timeline;
use crate::vm::{self, Flight, in_flight, with_name};
use magnus::{Error, Object, RModule, Ruby, Value};

/// It lies on the flight's own stack, so it is collected early only along with a fiber that will never end it.
#[magnus::wrap(class = "HeapScope::Native::Flight", free_immediately, wb_protected)]
struct Owner(Flight);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Owner>(ruby, native, "Flight")?;
    class.define_singleton_method("run", function!(run, 2))?;
    class
        .define_singleton_method("unnamed?", function!(|| in_flight::current().is_some_and(|it| !it.is_named()), 0))?;
    class.define_singleton_method("rename", function!(rename, 1))
}

/// Yields. Inside another flight it only does that. A name that is not final stands until `rename`.
fn run(ruby: &Ruby, name: Value, is_final: bool) -> Value {
    in_flight::take_abandoned(ruby).iter().for_each(timeline::ended);
    let owner = ruby.obj_wrap(Owner(with_name(name, |name| Flight::new(name, is_final))));
    if !owner.0.begin(ruby) {
        return vm::yield_ensuring(ruby, &|| ());
    }
    timeline::began(&owner.0);
    vm::yield_ensuring(ruby, &|| {
        owner.0.end(ruby);
        timeline::ended(&owner.0);
    })
}

/// Only the first call for a flight does anything.
fn rename(name: Value) {
    in_flight::current().filter(|flight| with_name(name, |name| flight.rename(name))).inspect(timeline::renamed);
}
