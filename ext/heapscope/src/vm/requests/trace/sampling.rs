//! Turns a sampled allocation into a line of its trace.

use super::active::Active;
use crate::vm::alloc::frames::Frame;
use crate::vm::alloc::site_resolver::SiteResolver;
use crate::vm::heap::new_object_class;
use heapscope_core::heap::Abbreviations;
use rb_sys::VALUE;
use std::rc::Rc;

/// `eval` can make file names without end. Beyond this many, the resolver starts afresh.
const MAX_NAMES: usize = 20_000;

#[derive(Default)]
pub(super) struct Sampler {
    pub library_prefixes: Vec<String>,
    pub abbreviations: Rc<Abbreviations>,
    resolver: SiteResolver,
}

impl Sampler {
    pub fn new(library_prefixes: Vec<String>, abbreviations: Vec<(String, String)>) -> Self {
        let abbreviations = Rc::new(Abbreviations::new(abbreviations));
        Self { resolver: SiteResolver::new(library_prefixes.clone()), library_prefixes, abbreviations }
    }

    /// # Safety
    /// The calling thread holds the GVL, and is in the allocation hook for `object`.
    pub unsafe fn sample(&mut self, active: &Active, object: VALUE, weight: (u64, u64)) {
        if self.resolver.name_count() > MAX_NAMES {
            self.resolver = SiteResolver::new(self.library_prefixes.clone());
        }
        // Listening to the GC would double the hook's cost.
        self.resolver.forget_after_gc();
        // SAFETY: the caller's promise is what both need.
        let (position, class) = unsafe { (self.resolver.position(), new_object_class(object)) };
        if let (Ok(Some(position)), Ok(mut recording)) = (position, active.recording.try_borrow_mut()) {
            let app_site = position.app.filter(|&app| app != position.innermost).map(|app| self.site(app));
            recording.sample(&self.site(position.innermost), app_site.as_deref(), &class, weight);
        }
    }

    fn site(&self, frame: Frame) -> String {
        format!("{}:{}", self.abbreviations.shorten(&self.resolver.name(frame.file)), frame.line)
    }
}
