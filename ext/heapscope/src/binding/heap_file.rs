//! The methods of `Native::Heap` that read and write files.

use super::heap::Heap;
use crate::vm::{self, Descriptor};
use heapscope_core::Error as CoreError;
use heapscope_core::format::{HeapSnapshot, open, saved, sqlite};
use magnus::{Error, Module, Object, RClass, RString, Ruby, Value};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub fn define(class: RClass) -> Result<(), Error> {
    class.define_singleton_method("read", function!(read, 2))?;
    class.define_method("each_heapsnapshot_piece", method!(each_heapsnapshot_piece, 0))?;
    class.define_method("write_sqlite", method!(write_sqlite, 1))?;
    class.define_method("saved", method!(saved, 0))
}

/// Reads an open file to its end. A block is given the number of bytes read, again and again.
pub(super) fn read(ruby: &Ruby, fd: i32, modified_at: Option<f64>) -> Result<Heap, Error> {
    let mut input =
        Descriptor::duplicate(fd).map_err(|cause| vm::error(ruby, "InvalidReportError", cause.to_string()))?;
    let progress = Arc::new(AtomicU64::new(0));
    let counter = progress.clone();
    let show = || {
        if ruby.block_given() {
            let _: Value = ruby.yield_value(progress.load(Ordering::Relaxed))?;
        }
        Ok(())
    };
    vm::once_without_gvl(ruby, move |cancel| open::read(&mut input, modified_at, &counter, cancel), show)
        .map(Heap::from)
}

/// Yields the bytes of a `.heapsnapshot`. Each String is emptied afterwards, so none waits for a GC.
fn each_heapsnapshot_piece(ruby: &Ruby, this: &Heap) -> Result<(), Error> {
    vm::without_gvl(ruby, |cancel| HeapSnapshot::new(&this.graph, cancel))?.write(|bytes| {
        let piece = ruby.str_from_slice(bytes);
        let _: Value = ruby.yield_value(piece)?;
        piece.replace(ruby.str_new(""))
    })
}

/// Makes an existing file the heap's database. If the system refuses a write, it gives that error's number.
fn write_sqlite(ruby: &Ruby, this: &Heap, file: PathBuf) -> Result<Option<i32>, Error> {
    vm::without_gvl(ruby, |cancel| {
        match sqlite::write(&this.graph, || Ok((this.paths(cancel)?, this.owners(cancel)?)), &file, cancel) {
            Err(CoreError::Io(cause)) if cause.raw_os_error().is_some() => Ok(cause.raw_os_error()),
            outcome => outcome.map(|()| None),
        }
    })
}

/// The bytes of a saved heap.
fn saved(ruby: &Ruby, this: &Heap) -> Result<RString, Error> {
    Ok(ruby.str_from_slice(&saved_bytes(ruby, &this.graph)?))
}

pub(super) fn saved_bytes(ruby: &Ruby, graph: &heapscope_core::heap::Heap) -> Result<Vec<u8>, Error> {
    vm::without_gvl(ruby, |cancel| {
        let mut bytes = Bytes::default();
        saved::write(graph, &mut bytes, cancel).map(|()| bytes.0)
    })
}

/// A buffer that fails, where a `Vec` would abort.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Write for Bytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
