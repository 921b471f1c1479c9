//! Finds the start of a thread's or a fiber's key that is written in the code, as `tags:` is in `:"tags:#{id}"`.

use super::object::Object;
use super::pages::Page;
use heapscope_core::Result;
use heapscope_core::heap::{EdgeKind, Label};
use rustc_hash::FxHashSet;

/// A longer literal is a text, and no start of a key.
const MAX_BYTES: usize = 100;

/// The code is searched only once a key may be data, which few processes have.
pub struct Literals {
    pages: Vec<Page>,
    /// Those that end in a separator. Any other could match a part of the data by chance.
    starts: Option<FxHashSet<String>>,
}

impl Literals {
    pub fn new(pages: Vec<Page>) -> Self {
        Self { pages, starts: None }
    }

    /// The name for a label. It must not be called while the GC lists an object's references.
    pub fn name(&mut self, kind: EdgeKind, name: String) -> Result<String> {
        let label = Label { kind, name };
        if !label.is_hidden() {
            return Ok(label.name);
        }
        let starts = self.starts.take().map_or_else(|| self.search(), Ok)?;
        let ends = label.name.char_indices().rev().map(|(at, _)| at).filter(|&end| end <= MAX_BYTES);
        let literal = ends.into_iter().find(|&end| starts.contains(&label.name[..end])).unwrap_or(0);
        self.starts = Some(starts);
        Ok(Label::key_name(&label.name, literal))
    }

    fn search(&self) -> Result<FxHashSet<String>> {
        let mut starts = FxHashSet::default();
        let objects = self.pages.iter().flat_map(|page| page.slots().flatten());
        for code in objects.filter(|object| object.imemo_name() == Some(c"iseq")) {
            code.each_reference(|literal| {
                starts.try_reserve(1)?;
                starts.extend(start(literal));
                Ok(())
            })?;
        }
        Ok(starts)
    }
}

fn start(literal: Object) -> Option<String> {
    let text = (literal.string_len() <= MAX_BYTES).then(|| literal.text())??;
    (text.contains(char::is_alphabetic) && !text.ends_with(char::is_alphanumeric)).then_some(text)
}
