//! `Native::Profile`: the path profile that a deep snapshot keeps.

use super::to_ruby;
use crate::vm;
use heapscope_core::Cancel;
use heapscope_core::growth::{self, History};
use magnus::{Error, Module, Object, RArray, RModule, Ruby, TryConvert};

#[magnus::wrap(class = "HeapScope::Native::Profile", free_immediately, wb_protected)]
pub struct Profile(pub growth::Profile);

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Profile>(ruby, native, "Profile")?;
    class.define_singleton_method("parse", function!(parse, 1))?;
    class.define_method("to_h", method!(|ruby: &Ruby, this: &Profile| to_ruby(ruby, &this.0), 0))
}

fn parse(ruby: &Ruby, json: String) -> Result<Profile, Error> {
    let profile = growth::Profile::from_json(&json);
    profile
        .map(Profile)
        .map_err(|cause| vm::error(ruby, "InvalidReportError", format!("a snapshot's profile: {cause}")))
}

pub fn history(ruby: &Ruby, profiles: RArray) -> Result<History, Error> {
    let profiles = profiles.into_iter().map(<&Profile>::try_convert).collect::<Result<Vec<_>, Error>>()?;
    History::of(profiles.iter().map(|it| &it.0), &Cancel::default()).map_err(|cause| vm::core_error(ruby, cause))
}
