use super::*;
use crate::heap::sketch::Sketch;
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

const DUMP: &[u8] = br#"{"type":"ROOT", "root":"vm", "references":["0x1000", "0x1028"]}
{"address":"0x1000", "type":"CLASS", "name":"Object", "references":["0x1028"], "memsize":40}
{"address":"0x1028", "type":"CLASS", "name":"Class", "references":["0x1000"], "memsize":40}
"#;

fn saved_heap() -> Vec<u8> {
    let mut file = Vec::new();
    saved::write(&Sketch::new().heap(), &mut file, &Cancel::default()).unwrap();
    file
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut file = GzEncoder::new(Vec::new(), Compression::fast());
    file.write_all(bytes).unwrap();
    file.finish().unwrap()
}

fn open(input: impl Read + Send) -> Result<Heap> {
    read(input, Some(5.0), &AtomicU64::new(0), &Cancel::default())
}

fn complaint(result: Result<Heap>) -> String {
    match result {
        Err(Error::BadFile(clause)) => clause,
        other => panic!("expected a bad file, got {other:?}"),
    }
}

/// A pipe at its slowest: one byte, and then a wait.
struct Trickle<'a>(&'a [u8], bool);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 { Err(ErrorKind::Interrupted.into()) } else { self.0.read(&mut buffer[..1]) }
    }
}

#[test]
fn packing_and_pace_change_nothing() {
    for file in [&saved_heap()[..], DUMP] {
        let (front, back) = file.split_at(20);
        for form in [file.to_vec(), gzip(file), [gzip(front), gzip(back)].concat()] {
            assert_eq!(open(Trickle(&form, false)).unwrap(), open(file).unwrap());
        }
    }
}

#[test]
fn only_a_dump_takes_the_time_of_its_file() {
    assert_eq!(open(DUMP).unwrap().origin().captured_at, Some(5.0));
    assert_eq!(open(&saved_heap()[..]).unwrap().origin().captured_at, None);
}

#[test]
fn progress_counts_the_packed_bytes() {
    let (file, progress) = (gzip(DUMP), AtomicU64::new(0));
    read(&file[..], None, &progress, &Cancel::default()).unwrap();
    assert_eq!(progress.into_inner(), file.len() as u64);
}

#[test]
fn a_fault_in_the_gzip_layer_is_named_as_such() {
    for mut file in [gzip(&saved_heap()), gzip(DUMP)] {
        for size in 1..file.len() {
            assert_eq!(complaint(open(&file[..size])), "the gzip file is cut off", "at {size} bytes");
        }
        let checksum = file.len() - 8;
        file[checksum] ^= 1;
        assert!(complaint(open(&file[..])).starts_with("the gzip file is damaged"));
    }
}

#[test]
fn empty_and_foreign_files_are_refused() {
    assert_eq!(complaint(open(&gzip(b"")[..])), "the file is empty");
    assert!(complaint(open(&b"PK\x03\x04"[..])).contains("neither a saved heap nor a dump"));
}

#[test]
fn the_limit_is_on_the_unpacked_size() {
    let file = gzip(DUMP);
    let within = |limit| read_within(limit as u64, &file[..], None, &AtomicU64::new(0), &Cancel::default());
    assert!(file.len() < DUMP.len() && within(DUMP.len()).is_ok());
    assert!(complaint(within(DUMP.len() - 1)).contains("unpacks to more than the limit"));
}
