//! What every target checks. `docs/development.md` says how to run them.

#[path = "../src/format/exercise.rs"]
mod exercise;

use heapscope_core::format::{open, saved};
use heapscope_core::{Cancel, Error, growth, heap};

/// A file is refused as a bad one, or gives a heap that can be analysed and saved.
pub fn check(file: &[u8]) {
    let cancel = Cancel::default();
    match open::read(file, None, &0.into(), &cancel) {
        Ok(heap) => {
            exercise::analyse(&heap);
            let mut copy = Vec::new();
            saved::write(&heap, &mut copy, &cancel).unwrap();
            assert_eq!(saved::read(&copy[..], &cancel).unwrap(), heap);
        }
        Err(error) => assert!(matches!(error, Error::BadFile(_)), "{error:?}"),
    }
}
