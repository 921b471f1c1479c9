//! The folders of the libraries, as Ruby passes them to a capture.

use heapscope_core::heap::Folders;
use std::rc::Rc;

/// What `LibraryPaths.libraries` gives.
pub type Places = (Vec<(String, Option<String>)>, Vec<String>);

pub fn folders((folders, unplaced): Places) -> Rc<Folders> {
    Rc::new(Folders::new(folders, unplaced))
}
