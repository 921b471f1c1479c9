use crate::id::id;
use serde::{Deserialize, Serialize};

id!(/** An entry in a table of allocation sites. */ SiteId);

/// The line that a person should look at for an allocation: the nearest one in the application's own code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    pub file: String,
    pub line: u32,
    pub method: String,
    /// The `file:line` that did the allocating, where that is in a library.
    pub allocated_in: Option<String>,
}

impl Site {
    /// Its `file:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// The `file:line` that did the allocating.
    pub fn innermost(&self) -> String {
        self.allocated_in.clone().unwrap_or_else(|| self.place())
    }
}

/// What each folder is written as, longest first, so that a line has the same name on every machine.
#[derive(Clone, Default)]
pub struct Abbreviations(Vec<(String, String)>);

impl Abbreviations {
    pub fn new(mut folders: Vec<(String, String)>) -> Self {
        folders.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        Self(folders)
    }

    pub fn shorten(&self, path: &str) -> String {
        let shortened = self.0.iter().find_map(|(folder, short)| Some([short, path.strip_prefix(folder)?].concat()));
        shortened.unwrap_or_else(|| path.into())
    }

    pub fn shorten_site(&self, site: Site) -> Site {
        Site { file: self.shorten(&site.file), allocated_in: site.allocated_in.map(|it| self.shorten(&it)), ..site }
    }
}
