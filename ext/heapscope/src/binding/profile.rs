//! `Native::Profile`: the path profile that a deep snapshot keeps.

use super::sample::Sample;
use super::to_ruby;
use crate::vm;
use heapscope_core::detect::{Counts, Reading};
use heapscope_core::growth::{self, History};
use heapscope_core::native::{Sampling, Survivors, Usage};
use magnus::{Error, Module, Object, RArray, RHash, RModule, Ruby, TryConvert};

#[magnus::wrap(class = "HeapScope::Native::Profile", free_immediately, wb_protected)]
pub struct Profile {
    pub paths: growth::Profile,
    /// Only that of a heap has these. A snapshot keeps its usage by itself.
    pub usage: Usage,
    pub malloc: Survivors,
    pub captured_at: Option<f64>,
}

impl From<growth::Profile> for Profile {
    fn from(paths: growth::Profile) -> Self {
        Self { paths, usage: Usage::default(), malloc: Survivors::Off, captured_at: None }
    }
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Profile>(ruby, native, "Profile")?;
    class.define_singleton_method("parse", function!(parse, 1))?;
    class.define_method("sample", method!(sample, 0))?;
    class.define_method("to_h", method!(|ruby: &Ruby, this: &Profile| to_ruby(ruby, &this.paths), 0))
}

fn parse(ruby: &Ruby, json: String) -> Result<Profile, Error> {
    let profile = growth::Profile::from_json(&json);
    profile
        .map(Profile::from)
        .map_err(|cause| vm::error(ruby, "InvalidReportError", format!("a snapshot's profile: {cause}")))
}

/// Its census, in the form of a run's sample.
fn sample(ruby: &Ruby, this: &Profile) -> Result<RHash, Error> {
    Sample::of_profile(&this.paths).to_hash(ruby)
}

/// The census and usage of each, as the detectors take it.
pub fn counts(profiles: RArray) -> Result<Counts, Error> {
    let measured = |profile| <&Profile>::try_convert(profile).map(|it| (it.paths.census(), it.usage.clone()));
    let measured = profiles.into_iter().map(measured).collect::<Result<Vec<_>, Error>>()?;
    let readings = measured.iter().map(|(census, usage)| Reading {
        census: Some(census),
        usage: Some(usage),
        reachable: true,
        ..Reading::default()
    });
    Ok(Counts::of(&readings.collect::<Vec<_>>()))
}

/// What their samples of `malloc` show.
pub fn sampling(profiles: RArray) -> Result<Sampling, Error> {
    let all = profiles.into_iter().map(<&Profile>::try_convert).collect::<Result<Vec<_>, Error>>()?;
    let seconds = all.first().zip(all.last()).and_then(|(first, last)| Some(last.captured_at? - first.captured_at?));
    let interval_millis = seconds.unwrap_or(0.0) * 1000.0 / (all.len().max(2) - 1) as f64;
    Ok(Survivors::sampling(&all.iter().map(|profile| &profile.malloc).collect::<Vec<_>>(), interval_millis))
}

pub fn history(ruby: &Ruby, profiles: RArray) -> Result<History, Error> {
    let mut history = History::default();
    for profile in profiles {
        history.push(&<&Profile>::try_convert(profile)?.paths).map_err(|cause| vm::core_error(ruby, cause))?;
    }
    Ok(history)
}
