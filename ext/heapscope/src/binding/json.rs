//! `Native::Json`: JSON text to and from Ruby's plain data.
//!
//! Ruby's own library cannot be loaded once `Object` is frozen.

use super::methods::with_exception;
use crate::vm::{self, with_name};
use magnus::error::ErrorType;
use magnus::r_hash::ForEach;
use magnus::value::ReprValue;
use magnus::{Error, Float, Integer, IntoValue, Module, Object, RArray, RHash, RModule, RString, Ruby, Value};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};
use serde_json::error::Category;
use std::fmt;

/// A report is under ten levels deep.
const MAX_DEPTH: usize = 100;

pub fn define(native: RModule) -> Result<(), Error> {
    let module = native.define_module("Json")?;
    module.define_singleton_method("parse", function!(parse, 3))?;
    module.define_singleton_method("generate", function!(generate, 2))
}

fn too_deep() -> String {
    format!("the JSON is nested over the limit of {MAX_DEPTH} levels")
}

/// An error quotes nothing, because the text may be any file's.
fn parse(ruby: &Ruby, text: RString, symbolizes: bool, freezes: bool) -> Result<Value, Error> {
    let text = with_name(text.as_value(), str::to_owned);
    let mut input = serde_json::Deserializer::from_str(&text);
    let value = Reader { ruby, symbolizes, freezes, depth: 0 }.deserialize(&mut input);
    value.and_then(|value| input.end().map(|()| value)).map_err(|error| {
        let cause = match error.classify() {
            Category::Data => too_deep(),
            _ if text.trim_start().starts_with(['{', '[']) => "the JSON is cut off or damaged".into(),
            _ => "the file is not JSON".into(),
        };
        vm::error(ruby, "InvalidReportError", cause)
    })
}

/// Each Ruby object that it makes is on the stack, or in one that is, so the GC keeps it.
#[derive(Clone, Copy)]
struct Reader<'a> {
    ruby: &'a Ruby,
    symbolizes: bool,
    freezes: bool,
    depth: usize,
}

impl Reader<'_> {
    fn inside<E: de::Error>(self) -> Result<Self, E> {
        (self.depth < MAX_DEPTH).then_some(Self { depth: self.depth + 1, ..self }).ok_or_else(|| E::custom(too_deep()))
    }

    fn finish(self, object: impl ReprValue) -> Value {
        if self.freezes {
            object.freeze();
        }
        object.as_value()
    }

    fn key(self, name: &str) -> Value {
        if self.symbolizes { self.ruby.to_symbol(name).as_value() } else { self.ruby.str_new(name).as_value() }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(self.ruby.qnil().as_value())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into_value_with(self.ruby))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into_value_with(self.ruby))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into_value_with(self.ruby))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into_value_with(self.ruby))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(self.finish(self.ruby.str_new(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let (inner, array) = (self.inside()?, self.ruby.ary_new());
        while let Some(item) = items.next_element_seed(inner)? {
            array.push(item).map_err(de::Error::custom)?;
        }
        Ok(self.finish(array))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Value, A::Error> {
        let (inner, hash) = (self.inside()?, self.ruby.hash_new());
        while let Some(name) = pairs.next_key::<String>()? {
            let value = pairs.next_value_seed(inner)?;
            hash.aset(self.key(&name), value).map_err(de::Error::custom)?;
        }
        Ok(self.finish(hash))
    }
}

fn generate(ruby: &Ruby, data: Value, is_pretty: bool) -> Result<String, Error> {
    let json = Json::of(ruby, data, 0)?;
    let text = if is_pretty { serde_json::to_string_pretty(&json) } else { serde_json::to_string(&json) };
    text.map_err(|error| vm::error(ruby, "Error", error.to_string()))
}

/// A copy of Ruby's data, which keeps the order of a Hash's keys.
#[derive(Serialize)]
#[serde(untagged)]
enum Json {
    Null,
    Flag(bool),
    Whole(i128),
    Real(f64),
    Text(String),
    List(Vec<Json>),
    #[serde(serialize_with = "as_map")]
    Map(Vec<(String, Json)>),
}

fn as_map<S: Serializer>(pairs: &[(String, Json)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

impl Json {
    /// An object that JSON has no type for, such as a Symbol, is its text.
    fn of(ruby: &Ruby, value: Value, depth: usize) -> Result<Self, Error> {
        if depth > MAX_DEPTH {
            // Inside a Hash, magnus raises this by itself.
            return Err(with_exception(vm::error(ruby, "Error", too_deep())));
        }
        Ok(if value.is_nil() {
            Self::Null
        } else if !value.to_bool() || magnus::value::Qtrue::from_value(value).is_some() {
            Self::Flag(value.to_bool())
        } else if let Some(whole) = Integer::from_value(value) {
            whole.to_i128().map(Self::Whole).or_else(|_| value.funcall("to_f", ()).map(Self::Real))?
        } else if let Some(real) = Float::from_value(value) {
            Self::Real(real.to_f64())
        } else if let Some(array) = RArray::from_value(value) {
            Self::List(array.into_iter().map(|item| Self::of(ruby, item, depth + 1)).collect::<Result<_, _>>()?)
        } else if let Some(hash) = RHash::from_value(value) {
            let mut pairs = Vec::new();
            hash.foreach(|key: Value, item: Value| {
                pairs.push((text(key)?, Self::of(ruby, item, depth + 1)?));
                Ok(ForEach::Continue)
            })?;
            Self::Map(pairs)
        } else {
            Self::Text(text(value)?)
        })
    }
}

/// Bytes that its encoding cannot give as UTF-8 are taken for UTF-8.
fn text(value: Value) -> Result<String, Error> {
    let string = value.to_r_string()?;
    string.to_string().or_else(|error| match error.error_type() {
        ErrorType::Error(..) => Ok(with_name(string.as_value(), str::to_owned)),
        // An interrupt can arrive while Ruby loads a converter.
        _ => Err(error),
    })
}
