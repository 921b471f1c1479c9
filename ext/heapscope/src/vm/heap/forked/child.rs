//! What the child does. It calls no Ruby method, and starts no thread.

use crate::vm::heap::{
    line_source::LineLookup, line_source::LineSource, pause::Pause, prepare::Prepared, references::without_panic,
    walk::stream, weigh::weigh,
};
use crate::vm::process::memory::{Reading, give_back};
use crate::vm::process::peer::Job;
use heapscope_core::format::saved::Stream;
use heapscope_core::native::{Measures, Memory};
use heapscope_core::{Error, Result};
use rb_sys::{Qnil, VALUE};
use std::fs::File;
use std::io::{self, Write};
use std::mem;

/// For the parent: the parts of RSS, or why the child failed.
pub type Answer = std::result::Result<Option<Memory>, String>;

pub struct Task<'a, L> {
    pub pause: &'a Pause,
    pub prepared: &'a Prepared<'a>,
    pub lines: &'a L,
    pub job: Job,
    /// An earlier child has sent a part of its heap.
    pub is_replacing: bool,
}

/// Writes what the client asked for to the pipe. With `tries`, it also finds out what the allocator can give back.
pub fn run(task: Task<impl LineSource>, reading: Option<Reading>, tries: bool, pipe: &File) -> Answer {
    let mut answer = Err(Error::OutOfMemory);
    // The VM's NoMemoryError must not unwind into this copy of the app.
    mem::forget(magnus::rb_sys::protect(|| {
        answer = without_panic(|| send(task, reading, tries, pipe));
        Qnil as VALUE
    }));
    answer.map_err(|cause| cause.to_string())
}

fn send(task: Task<impl LineSource>, reading: Option<Reading>, tries: bool, mut pipe: &File) -> Result<Option<Memory>> {
    let Task { pause, prepared, lines, job, is_replacing } = task;
    // SAFETY: this is the child, and the heap has been read by then, which is all that it needs `malloc` for.
    let split = |measures| Measures { returned: tries.then(|| unsafe { give_back() }).flatten(), ..measures }.split();
    match job {
        Job::Heap => {
            let (out, mut makers) =
                (if is_replacing { Stream::replacing(pipe) } else { Stream::new(pipe) }, lines.makers());
            let (out, mut origin, measures) = stream(pause, prepared, reading, out, |out, node, address| {
                makers.of(node, address).map_or(Ok(()), |made| out.made(&made))
            })?;
            origin.usage.memory = measures.map(split);
            out.finish(&origin, &makers.into_lines()).map(|()| origin.usage.memory)
        }
        Job::Memory => {
            let memory = reading.map(|reading| weigh(pause, reading).map(split)).transpose()?;
            pipe.write_all(&serde_json::to_vec(&memory).map_err(io::Error::from)?)?;
            Ok(None)
        }
    }
}
