//! Makes Ruby's plain data of any `Serialize`. It has the shape that JSON would give, with Symbols for keys.
//!
//! `serde_magnus` has no release for this version of magnus.

use crate::vm;
use magnus::value::ReprValue;
use magnus::{IntoValue, Module, RArray, RHash, RModule, Ruby, Value};
use serde::de::value::Error;
use serde::ser::{self, Error as _, Serialize, Serializer};

/// A report is under ten levels deep.
pub const MAX_DEPTH: usize = 100;

pub fn too_deep() -> String {
    format!("the JSON is nested over the limit of {MAX_DEPTH} levels")
}

pub fn to_ruby(ruby: &Ruby, value: &impl Serialize) -> Result<Value, magnus::Error> {
    Writer::new(ruby).result(value)
}

/// Each Ruby object that it makes is on the stack, or in one that is, so the GC keeps it.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    ruby: &'a Ruby,
    symbolizes: bool,
    freezes: bool,
    is_symbol: bool,
    depth: usize,
}

impl<'a> Writer<'a> {
    pub fn new(ruby: &'a Ruby) -> Self {
        Self { ruby, symbolizes: true, freezes: false, is_symbol: false, depth: 0 }
    }

    pub fn with_keys(ruby: &'a Ruby, symbolizes: bool) -> Self {
        Self { symbolizes, ..Self::new(ruby) }
    }

    pub fn frozen(ruby: &'a Ruby) -> Self {
        Self { freezes: true, ..Self::new(ruby) }
    }

    /// With a result comes Ruby's JSON library. `NativeJson.core` says why.
    pub fn result(self, value: &impl Serialize) -> Result<Value, magnus::Error> {
        let _: Value = vm::gem_module(self.ruby).const_get::<_, RModule>("NativeJson")?.funcall("core", ())?;
        self.write(value)
    }

    /// It loads no library, so a later snapshot has none to count.
    pub fn write(self, value: &impl Serialize) -> Result<Value, magnus::Error> {
        value.serialize(self).map_err(|error| vm::error(self.ruby, "Error", error.to_string()))
    }

    fn open<T>(self, object: T, variant: Option<&'static str>) -> Result<Open<'a, T>, Error> {
        let inner = Self { depth: self.depth + 1, ..self };
        (self.depth < MAX_DEPTH).then_some(Open { inner, object, variant, key: None }).ok_or_else(|| fail(too_deep()))
    }

    fn finish(self, object: impl ReprValue) -> Value {
        if self.freezes {
            object.freeze();
        }
        object.as_value()
    }
}

fn fail(cause: impl std::fmt::Display) -> Error {
    Error::custom(cause)
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<Value, Error> {
            Ok(value.into_value_with(self.ruby))
        }
    )*};
}

type Name = &'static str;
type List<'a> = Open<'a, RArray>;
type Table<'a> = Open<'a, RHash>;

#[rustfmt::skip]
impl<'a> Serializer for Writer<'a> {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = List<'a>;
    type SerializeTuple = List<'a>;
    type SerializeTupleStruct = List<'a>;
    type SerializeTupleVariant = List<'a>;
    type SerializeMap = Table<'a>;
    type SerializeStruct = Table<'a>;
    type SerializeStructVariant = Table<'a>;

    scalars!(serialize_bool: bool, serialize_char: char, serialize_f32: f32);
    scalars!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    scalars!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);

    fn serialize_f64(self, real: f64) -> Result<Value, Error> {
        Ok(real.is_finite().then_some(real).into_value_with(self.ruby))
    }
    /// A map's key may be anyone's text, so its Symbol is one that the GC can collect.
    fn serialize_str(self, text: &str) -> Result<Value, Error> {
        Ok(if self.is_symbol { self.ruby.to_symbol(text).as_value() } else { self.finish(self.ruby.str_new(text)) })
    }
    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value, Error> { self.collect_seq(bytes) }
    fn serialize_none(self) -> Result<Value, Error> { self.serialize_unit() }
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value, Error> { value.serialize(self) }
    fn serialize_unit(self) -> Result<Value, Error> { Ok(self.ruby.qnil().as_value()) }
    fn serialize_unit_struct(self, _: Name) -> Result<Value, Error> { self.serialize_unit() }
    fn serialize_unit_variant(self, _: Name, _: u32, name: Name) -> Result<Value, Error> { self.serialize_str(name) }
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, it: &T) -> Result<Value, Error> {
        it.serialize(self)
    }
    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: Name, _: u32, key: Name, it: &T)
        -> Result<Value, Error> {
        self.collect_map([(key, it)])
    }
    fn serialize_seq(self, _: Option<usize>) -> Result<List<'a>, Error> { self.open(self.ruby.ary_new(), None) }
    fn serialize_tuple(self, _: usize) -> Result<List<'a>, Error> { self.serialize_seq(None) }
    fn serialize_tuple_struct(self, _: Name, _: usize) -> Result<List<'a>, Error> { self.serialize_seq(None) }
    fn serialize_tuple_variant(self, _: Name, _: u32, name: Name, _: usize) -> Result<List<'a>, Error> {
        self.open(self.ruby.ary_new(), Some(name))
    }
    fn serialize_map(self, _: Option<usize>) -> Result<Table<'a>, Error> { self.open(self.ruby.hash_new(), None) }
    fn serialize_struct(self, _: Name, _: usize) -> Result<Table<'a>, Error> { self.serialize_map(None) }
    fn serialize_struct_variant(self, _: Name, _: u32, name: Name, _: usize) -> Result<Table<'a>, Error> {
        self.open(self.ruby.hash_new(), Some(name))
    }
}

/// An Array or a Hash that is being filled. That of an enum's variant ends up in a Hash, under the variant's name.
pub struct Open<'a, T> {
    inner: Writer<'a>,
    object: T,
    variant: Option<Name>,
    key: Option<Value>,
}

impl<T: ReprValue> Open<'_, T> {
    fn close(self) -> Result<Value, Error> {
        let (writer, object) = (self.inner, self.inner.finish(self.object));
        let Some(name) = self.variant else { return Ok(object) };
        let outer = writer.ruby.hash_new();
        outer.aset(writer.ruby.sym_new(name), object).map_err(fail)?;
        Ok(writer.finish(outer))
    }
}

/// serde has a trait for each kind of list and of record.
macro_rules! fill {
    ($open:ident, $kind:ident::$method:ident($($name:ident)?)) => {
        impl ser::$kind for $open<'_> {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &T) -> Result<(), Error> {
                self.add($(self.inner.ruby.sym_new($name).as_value(),)? value.serialize(self.inner)?)
            }

            fn end(self) -> Result<Value, Error> {
                self.close()
            }
        }
    };
}

fill!(List, SerializeSeq::serialize_element());
fill!(List, SerializeTuple::serialize_element());
fill!(List, SerializeTupleStruct::serialize_field());
fill!(List, SerializeTupleVariant::serialize_field());
fill!(Table, SerializeStruct::serialize_field(name));
fill!(Table, SerializeStructVariant::serialize_field(name));

impl List<'_> {
    fn add(&self, item: Value) -> Result<(), Error> {
        self.object.push(item).map_err(fail)
    }
}

impl Table<'_> {
    fn add(&self, key: Value, item: Value) -> Result<(), Error> {
        self.object.aset(key, item).map_err(fail)
    }
}

impl ser::SerializeMap for Table<'_> {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.key = Some(key.serialize(Writer { is_symbol: self.inner.symbolizes, ..self.inner })?);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.add(self.key.into_value_with(self.inner.ruby), value.serialize(self.inner)?)
    }

    fn end(self) -> Result<Value, Error> {
        self.close()
    }
}
