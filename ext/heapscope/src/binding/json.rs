//! `Native::Json`: the JSON text of files and of the agent's socket, to and from Ruby's plain data.
//!
//! Ruby's own library cannot be loaded once `Object` is frozen.

use super::from_ruby::Plain;
use super::to_ruby::{Writer, too_deep};
use crate::vm::{self, with_name};
use magnus::value::ReprValue;
use magnus::{Error, Module, Object, RModule, RString, Ruby, Value};

pub fn define(native: RModule) -> Result<(), Error> {
    let module = native.define_module("Json")?;
    module.define_singleton_method("parse", function!(parse, 2))?;
    module.define_singleton_method("generate", function!(generate, 2))
}

pub fn to_json(ruby: &Ruby, value: &impl serde::Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map_err(|error| vm::error(ruby, "Error", error.to_string()))
}

/// An error quotes nothing, because the text may be any file's.
fn parse(ruby: &Ruby, text: RString, symbolizes: bool) -> Result<Value, Error> {
    let text = with_name(text.as_value(), str::to_owned);
    let mut input = serde_json::Deserializer::from_str(&text);
    let value = serde_transcode::transcode(&mut input, Writer::with_keys(ruby, symbolizes));
    let cause = match value {
        Ok(value) if input.end().is_ok() => return Ok(value),
        Err(error) if error.to_string().starts_with(&too_deep()) => too_deep(),
        _ if text.trim_start().starts_with(['{', '[']) => format!("the JSON is cut off or damaged{}", place(&text)),
        _ => "the file is not JSON".into(),
    };
    Err(vm::error(ruby, "InvalidReportError", cause))
}

/// Transcoding keeps only the text of a parser's error, so this parses again.
fn place(text: &str) -> String {
    let error = serde_json::from_str::<serde::de::IgnoredAny>(text).err();
    error.map(|error| format!(" at line {}", error.line())).unwrap_or_default()
}

fn generate(ruby: &Ruby, data: Value, is_pretty: bool) -> Result<String, Error> {
    let data = Plain::of(ruby, data, 0)?;
    let text = if is_pretty { serde_json::to_string_pretty(&data) } else { serde_json::to_string(&data) };
    text.map_err(|error| vm::error(ruby, "Error", error.to_string()))
}
