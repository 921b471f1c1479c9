//! Reads a dump that another program wrote again: any valid JSON, in any layout and with its keys in any order.

use super::fields::{FOREIGN, Fields};
use super::records::Collector;
use super::{MAX_LINE_BYTES, bad_line, ends_in_line};
use crate::{Cancel, Error, Result};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer};
use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

/// Takes objects one after another, or in a list. The parser's own messages quote the file, so none is passed on.
pub(super) fn read(input: impl Read, collector: &mut Collector, cancel: &Cancel) -> Result<()> {
    let left = Cell::new(MAX_LINE_BYTES);
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Rationed { input, left: &left }));
    let mut entries = Entries { collector, cancel, left: &left, fault: FOREIGN, failure: None };
    while parser.end().is_err() {
        let Err(error) = parser.deserialize_any(&mut entries) else { continue };
        let number = error.line() as u64;
        return Err(entries.failure.unwrap_or_else(|| match error.is_eof() {
            true if left.get() == 0 => bad_line(number, &format!("is in an object of over {MAX_LINE_BYTES} bytes")),
            true => ends_in_line(number),
            false => bad_line(number, entries.fault),
        }));
    }
    Ok(())
}

/// Whether the line is an object of a dump.
pub(super) fn add_line(line: &[u8], collector: &mut Collector) -> Result<bool> {
    match serde_json::from_slice::<Entry>(line) {
        Ok(entry) if entry.fault().is_none() => entry.add_to(collector).map(|()| true),
        _ => Ok(false),
    }
}

/// There is no field for `value`. The numbers are floats, as jq has them.
#[derive(Deserialize)]
struct Entry {
    address: Option<Address>,
    r#type: Option<Text>,
    imemo_type: Option<Text>,
    r#struct: Option<Text>,
    root: Option<Text>,
    class: Option<Address>,
    superclass: Option<Address>,
    default: Option<Address>,
    references: Option<Vec<Address>>,
    name: Option<Text>,
    singleton: Option<bool>,
    shared: Option<bool>,
    length: Option<f64>,
    size: Option<f64>,
    bytesize: Option<f64>,
    memsize: Option<f64>,
    file: Option<Text>,
    line: Option<f64>,
    method: Option<Text>,
}

impl Entry {
    fn fault(&self) -> Option<&'static str> {
        match (&self.r#type, self.address.is_some_and(|it| it.0 != 0)) {
            (None, false) if self.root.is_none() => Some(FOREIGN),
            (None, _) => Some("has no \"type\", which heapscope needs"),
            (Some(ty), true) => (ty.0 == b"ROOT").then_some(FOREIGN),
            (Some(ty), false) => (ty.0 != b"ROOT").then_some("has no \"address\", which heapscope needs"),
        }
    }

    fn add_to(self, collector: &mut Collector) -> Result<()> {
        let address = |field: Option<Address>| field.map_or(0, |it| it.0);
        let number = |field: Option<f64>| field.unwrap_or(0.0) as u64;
        let texts = [self.r#type, self.imemo_type.or(self.r#struct).or(self.root), self.name, self.file, self.method];
        let [ty, detail, name, file, method] = texts.map(|text| text.map(|it| it.0).unwrap_or_default());
        let quoted = serde_json::to_vec(&String::from_utf8_lossy(&method)).map_err(io::Error::from)?;
        let fields = Fields {
            address: address(self.address),
            ty: &ty,
            detail: &detail,
            class: address(self.class),
            superclass: address(self.superclass),
            name: &name,
            singleton: self.singleton == Some(true),
            shared: self.shared == Some(true),
            has_default: address(self.default) != 0,
            length: number(self.length.or(self.size).or(self.bytesize)),
            bytes: number(self.memsize),
            file: &file,
            line: number(self.line),
            method: &quoted[1..quoted.len() - 1],
        };
        collector.add_fields(&fields, self.references.iter().flatten().map(|it| it.0))
    }
}

struct Entries<'a> {
    collector: &'a mut Collector,
    cancel: &'a Cancel,
    left: &'a Cell<usize>,
    /// Why the parser was stopped: for what is wrong at its line, or for an error that has no line.
    fault: &'static str,
    failure: Option<Error>,
}

impl Entries<'_> {
    fn add<E: de::Error>(&mut self, entry: Entry) -> std::result::Result<(), E> {
        self.left.set(MAX_LINE_BYTES);
        if let Some(fault) = entry.fault() {
            self.fault = fault;
            return Err(E::custom(fault));
        }
        self.failure = self.cancel.check().and_then(|()| entry.add_to(self.collector)).err();
        self.failure.as_ref().map_or(Ok(()), |failure| Err(E::custom(failure)))
    }
}

impl<'de> Visitor<'de> for &mut Entries<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or a list of objects")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<(), A::Error> {
        self.add(Entry::deserialize(MapAccessDeserializer::new(map))?)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> std::result::Result<(), A::Error> {
        while let Some(entry) = list.next_element()? {
            self.add::<A::Error>(entry)?;
        }
        Ok(())
    }
}

/// Ends the input once one object has had as much of it as a line may.
struct Rationed<'a, R> {
    input: R,
    left: &'a Cell<usize>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = (&mut self.input).take(self.left.get() as u64).read(buffer)?;
        self.left.set(self.left.get() - size);
        Ok(size)
    }
}

/// A string that need not be valid Unicode, as a file's name need not.
struct Text(Vec<u8>);

#[derive(Clone, Copy)]
struct Address(u64);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> std::result::Result<Self, D::Error> {
        parser.deserialize_bytes(Bytes(|bytes| Some(Self(bytes.into()))))
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> std::result::Result<Self, D::Error> {
        parser.deserialize_bytes(Bytes(|bytes| match bytes.strip_prefix(b"0x")? {
            [] => Some(Self(0)),
            digits => u64::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok().map(Self),
        }))
    }
}

/// Makes a value of a string's bytes.
struct Bytes<T>(fn(&[u8]) -> Option<T>);

impl<T> Visitor<'_> for Bytes<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> std::result::Result<T, E> {
        self.0(bytes).ok_or_else(|| E::custom(FOREIGN))
    }
}
