#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| heapscope_fuzz::check(file));
