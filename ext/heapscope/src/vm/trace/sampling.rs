//! Turns a sampled allocation into a line of its trace.

use super::active::Active;
use crate::vm::frames::{Frame, FrameReader};
use crate::vm::heap::new_object_class;
use rb_sys::VALUE;

/// `eval` can make file names without end. Beyond this many, the reader starts afresh.
const MAX_NAMES: usize = 20_000;

#[derive(Default)]
pub(super) struct Sampler {
    library_prefixes: Vec<String>,
    /// What each folder is written as, longest first, so that a line has the same name on every machine.
    abbreviations: Vec<(String, String)>,
    reader: FrameReader,
    gc_count: u64,
}

impl Sampler {
    pub fn new(library_prefixes: Vec<String>, mut abbreviations: Vec<(String, String)>) -> Self {
        abbreviations.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        Self { reader: FrameReader::new(library_prefixes.clone()), library_prefixes, abbreviations, gc_count: 0 }
    }

    /// # Safety
    /// The calling thread holds the GVL, and is in the allocation hook for `object`.
    pub unsafe fn sample(&mut self, active: &Active, object: VALUE, weight: u64) {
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
        let file = self.reader.name(frame.file);
        let shortened =
            self.abbreviations.iter().find_map(|(folder, short)| Some((short.as_str(), file.strip_prefix(folder)?)));
        let (short, rest) = shortened.unwrap_or(("", &file));
        format!("{short}{rest}:{}", frame.line)
    }
}
