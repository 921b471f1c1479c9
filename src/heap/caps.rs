//! What the reader of bounds found in a program's code. `docs/development.md` says what it looks for.

use super::VariableUse;
use serde::{Deserialize, Serialize};

/// One collection, and what keeps it from growing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub length: u64,
    pub cap: Option<Cap>,
    /// A capture saves it for a collection that has no cap.
    #[serde(default, rename = "use", skip_serializing_if = "Option::is_none")]
    pub variable_use: Option<VariableUse>,
}

/// A reading that a capture took with it, of a collection that had grown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedReading {
    /// The module that has the collection, or the class of the object that has it.
    pub owner: String,
    /// The variable, constant or member, and then `[]` for each collection on the way.
    pub names: Vec<String>,
    /// The names under which the owner is itself held, as far as they are known.
    #[serde(default)]
    pub held_as: Vec<String>,
    pub reading: Reading,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cap {
    /// `file:line`. It is empty for a bound that is part of the collection, as a `SizedQueue`'s is.
    pub site: String,
    pub unit: LimitUnit,
    pub limit: Option<f64>,
    /// What the code's own counter of bytes says.
    pub used: Option<f64>,
    pub needs_time: bool,
    /// The removal may be skipped, or may take less than was added.
    #[serde(default)]
    pub unproven: bool,
    /// The methods that store under this bound, and those that store without it.
    #[serde(default)]
    pub guarded: Vec<CodeSpan>,
    #[serde(default)]
    pub unguarded: Vec<CodeSpan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitUnit {
    Entries,
    Bytes,
    Seconds,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeSpan {
    pub file: String,
    pub first: i64,
    pub last: i64,
}
