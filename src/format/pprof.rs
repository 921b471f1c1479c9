//! pprof's gzipped protocol buffer. The messages are the parts of its `profile.proto` that are used.

use super::Stacks;
use flate2::{Compression, write::GzEncoder};
use prost::Message;
use std::io::{self, Write};

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    /// Every other message's text is an index into this, and its first entry is empty.
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(int64, tag = "14")]
    default_sample_type: i64,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    kind: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// The leaf first.
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
}

/// It tells a reader that the frames have their names, so that it looks for no binary.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

/// It has no system name, because pprof would take that for C++ and drop whatever is in brackets.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    filename: i64,
}

const MAPPING: u64 = 1;

impl Stacks<'_> {
    pub fn to_pprof(&self) -> io::Result<Vec<u8>> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&self.profile().encode_to_vec())?;
        gzip.finish()
    }

    fn profile(&self) -> Profile {
        let (from, till) = self.period.unwrap_or_default();
        let mut profile = Profile {
            mapping: vec![Mapping { id: MAPPING, has_functions: true }],
            string_table: vec![String::new()],
            time_nanos: (from * 1e9) as i64,
            duration_nanos: ((till - from) * 1e9) as i64,
            ..Profile::default()
        };
        let types = &[("alloc_objects", "count"), ("alloc_space", "bytes")][..1 + usize::from(self.has_bytes)];
        profile.sample_type =
            types.iter().map(|(kind, unit)| ValueType { kind: profile.text(kind), unit: profile.text(unit) }).collect();
        profile.default_sample_type = profile.sample_type[0].kind;
        for (id, frame) in (1..).zip(&self.frames) {
            let (filename, line) = frame.position.map_or((0, 0), |(file, line)| (profile.text(file), line.into()));
            let name = profile.text(frame.name);
            profile.function.push(Function { id, name, filename });
            profile.location.push(Location { id, mapping_id: MAPPING, line: vec![Line { function_id: id, line }] });
        }
        profile.sample.extend(self.samples.iter().map(|sample| Sample {
            location_id: sample.stack.iter().rev().map(|&frame| frame as u64 + 1).collect(),
            value: [sample.weight, sample.bytes].map(|it| it.try_into().unwrap_or(i64::MAX))[..types.len()].into(),
        }));
        profile
    }
}

impl Profile {
    fn text(&mut self, text: &str) -> i64 {
        self.string_table.push(text.into());
        self.string_table.len() as i64 - 1
    }
}
