//! What the program's code and a collection's entries say of how it is used.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VariableUse {
    /// The library whose code writes the variable, or "" for the app.
    pub library: Option<String>,
    /// Each `file:line` that can add an entry.
    pub stored_at: Vec<String>,
    pub entries: Option<Entries>,
    /// The `file:line` of the block that most entries are, or wrap.
    pub blocks_at: Option<String>,
}

/// What most of a table's keys, or of a list's elements, have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entries {
    pub state: EntryState,
    pub are_keys: bool,
    pub class: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryState {
    FinishedThreads,
    FinishedFibers,
    ClosedIos,
    ByIdentity,
}
