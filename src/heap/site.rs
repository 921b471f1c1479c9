use super::vocabulary::id;
use serde::{Deserialize, Serialize};

id!(/** An entry in a table of allocation sites. */ SiteId);

/// The line that a person should look at for an allocation: the nearest one in the application's own code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
}
