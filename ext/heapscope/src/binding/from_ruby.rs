//! Reads Ruby's plain data as any `Deserialize`. It takes the shape that JSON would give.

use super::methods::with_exception;
use super::to_ruby::{MAX_DEPTH, too_deep};
use crate::vm::{self, with_name};
use magnus::error::ErrorType;
use magnus::r_hash::ForEach;
use magnus::value::ReprValue;
use magnus::{Error, Float, Integer, RArray, RHash, Ruby, Value};
use serde::de::value::{Error as Mismatch, MapAccessDeserializer, MapDeserializer};
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserializer, Serialize, Serializer, forward_to_deserialize_any};

pub fn from_ruby<T: DeserializeOwned>(ruby: &Ruby, value: Value) -> Result<T, Error> {
    T::deserialize(Plain::of(ruby, value, 0)?)
        .map_err(|cause| Error::new(ruby.exception_arg_error(), cause.to_string()))
}

/// A copy of Ruby's data, which keeps the order of a Hash's keys.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Plain {
    Null,
    Flag(bool),
    Whole(i128),
    Real(f64),
    Text(String),
    List(Vec<Plain>),
    #[serde(serialize_with = "as_map")]
    Map(Vec<(String, Plain)>),
}

fn as_map<S: Serializer>(pairs: &[(String, Plain)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

impl Plain {
    /// An object that JSON has no type for, such as a Symbol, is its text.
    pub fn of(ruby: &Ruby, value: Value, depth: usize) -> Result<Self, Error> {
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
            Some(real.to_f64()).filter(|real| real.is_finite()).map_or(Self::Null, Self::Real)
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

impl IntoDeserializer<'_> for Plain {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for Plain {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Flag(flag) => visitor.visit_bool(flag),
            Self::Whole(whole) => match (u64::try_from(whole), i64::try_from(whole)) {
                (Ok(whole), _) => visitor.visit_u64(whole),
                (_, Ok(whole)) => visitor.visit_i64(whole),
                _ => visitor.visit_f64(whole as f64),
            },
            Self::Real(real) => visitor.visit_f64(real),
            Self::Text(text) => visitor.visit_string(text),
            Self::List(items) => items.into_deserializer().deserialize_any(visitor),
            Self::Map(pairs) => MapDeserializer::new(pairs.into_iter()).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if matches!(self, Self::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: Names, visitor: V) -> Result<V::Value, Mismatch> {
        match self {
            Self::Text(name) => visitor.visit_enum(name.into_deserializer()),
            Self::Map(pairs) => visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(pairs.into_iter()))),
            other => other.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}
