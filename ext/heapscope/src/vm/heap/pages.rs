//! The heap's pages.

use super::object::Object;
use super::pause::Pause;
use super::prefetch;
use super::references::each_page;
use heapscope_core::{Result, TryPush};
use rb_sys::VALUE;

#[derive(Clone, Copy)]
pub struct Page {
    pub start: usize,
    pub end: usize,
    pub stride: usize,
}

impl Page {
    pub fn all(_: &Pause) -> Result<Vec<Self>> {
        let mut pages = Vec::new();
        each_page(|start, end, stride| pages.try_push(Self { start, end, stride }))?;
        Ok(pages)
    }

    pub fn len(&self) -> usize {
        (self.end - self.start) / self.stride
    }

    #[inline]
    pub fn slots(self) -> impl Iterator<Item = Option<Object>> {
        (0..self.len()).map(move |slot| {
            let address = self.start + slot * self.stride;
            prefetch::along_page(address);
            // SAFETY: it is one of the page's slots, and pages are listed and used within one pause.
            unsafe { Object::new(address as VALUE) }
        })
    }
}
