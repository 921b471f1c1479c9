//! `Native::Profile`: the path profile that a deep snapshot keeps.

use super::sample::Sample;
use super::to_json;
use crate::vm;
use heapscope_core::detect::{Counts, Reading};
use heapscope_core::growth::{self, History};
use magnus::{Class, Error, Module, Object, RArray, RHash, RModule, Ruby, TryConvert, function, method};

#[magnus::wrap(class = "HeapScope::Native::Profile", free_immediately, wb_protected)]
pub struct Profile(pub growth::Profile);

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = native.define_class("Profile", ruby.class_object())?;
    class.undef_default_alloc_func();
    class.define_singleton_method("parse", function!(parse, 1))?;
    class.define_method("sample", method!(sample, 0))?;
    class.define_method("dump", method!(|ruby: &Ruby, this: &Profile| to_json(ruby, &this.0), 0))
}

fn parse(ruby: &Ruby, json: String) -> Result<Profile, Error> {
    let profile = growth::Profile::from_json(&json);
    profile
        .map(Profile)
        .map_err(|cause| vm::error(ruby, "InvalidReportError", format!("a snapshot's profile: {cause}")))
}

/// Its census, in the form of a run's sample.
fn sample(ruby: &Ruby, this: &Profile) -> Result<RHash, Error> {
    Sample::of_profile(&this.0).to_hash(ruby)
}

/// The census of each, as the detectors take it.
pub fn counts(profiles: RArray) -> Result<Counts, Error> {
    let census = |profile| Ok(<&Profile>::try_convert(profile)?.0.census());
    let censuses = profiles.into_iter().map(census).collect::<Result<Vec<_>, Error>>()?;
    let readings =
        censuses.iter().map(|census| Reading { census: Some(census), reachable: true, ..Reading::default() });
    Ok(Counts::of(&readings.collect::<Vec<_>>()))
}

pub fn history(ruby: &Ruby, profiles: RArray) -> Result<History, Error> {
    let mut history = History::default();
    for profile in profiles {
        history.push(&<&Profile>::try_convert(profile)?.0).map_err(|cause| vm::core_error(ruby, cause))?;
    }
    Ok(history)
}
