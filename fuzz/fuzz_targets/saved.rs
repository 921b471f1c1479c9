#![no_main]

use flate2::{Compression, write::GzEncoder};
use heapscope_core::format::saved::MAGIC;
use std::io::Write;

// The checksum would stop nearly every mutation, so the input is also tried as the body of a sound file.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    heapscope_fuzz::check(input);
    for version in [4_u16, 5] {
        let mut file = GzEncoder::new([&MAGIC[..], &version.to_le_bytes()].concat(), Compression::none());
        file.write_all(input).unwrap();
        heapscope_fuzz::check(&file.finish().unwrap());
    }
});
