//! Turns a sampled allocation into a line of its trace.

use super::active::Active;
use crate::vm::alloc::frames::{Frame, FrameReader};
use crate::vm::heap::new_object_class;
use heapscope_core::heap::Abbreviations;
use rb_sys::VALUE;
use std::rc::Rc;

/// `eval` can make file names without end. Beyond this many, the reader starts afresh.
const MAX_NAMES: usize = 20_000;

#[derive(Default)]
pub(super) struct Sampler {
    pub library_prefixes: Vec<String>,
    pub abbreviations: Rc<Abbreviations>,
    reader: FrameReader,
    gc_count: u64,
}

impl Sampler {
    pub fn new(library_prefixes: Vec<String>, abbreviations: Vec<(String, String)>) -> Self {
        let abbreviations = Rc::new(Abbreviations::new(abbreviations));
        Self { reader: FrameReader::new(library_prefixes.clone()), library_prefixes, abbreviations, gc_count: 0 }
    }

    /// # Safety
    /// The calling thread holds the GVL, and is in the allocation hook for `object`.
    pub unsafe fn sample(&mut self, active: &Active, object: VALUE, weight: (u64, u64)) {
        // SAFETY: it reads a counter.
        let gc_count = unsafe { rb_sys::rb_gc_count() } as u64;
        if self.reader.name_count() > MAX_NAMES {
            self.reader = FrameReader::new(self.library_prefixes.clone());
        } else if gc_count != self.gc_count {
            // Watching for freed code would double the hook's cost. Any GC may have freed or moved some.
            self.reader.forget_all();
        }
        self.gc_count = gc_count;
        // SAFETY: the caller's promise is what both need.
        let (position, class) = unsafe { (self.reader.position(), new_object_class(object)) };
        if let (Ok(Some(position)), Ok(mut recording)) = (position, active.recording.try_borrow_mut()) {
            let app_site = position.app.filter(|&app| app != position.innermost).map(|app| self.site(app));
            recording.sample(&self.site(position.innermost), app_site.as_deref(), &class, weight);
        }
    }

    fn site(&self, frame: Frame) -> String {
        format!("{}:{}", self.abbreviations.shorten(&self.reader.name(frame.file)), frame.line)
    }
}
