//! The recorder's timeline: a process's RSS over its life, and what it has in flight.
//!
//! The file is JSON lines, each padded to a fixed place and overwritten there. No line crosses a page, so a kill leaves
//! each one whole, and no line refers to another, so any of them may be missing. `docs/development.md` has the format.

mod cause;
mod journal;
mod reading;
mod surges;
#[cfg(test)]
mod tests;

pub use cause::{Account, Cause, Found, Leak, Peak};
pub use journal::{Journal, Pulse, Sink, Worker};
pub use reading::Timeline;

use crate::trace::Name;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 3;
const MB: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    HeapscopeTimeline(Versioned),
    Tick(Tick),
    Flight(Flight),
    Surge(Surge),
    /// Why the latest capture was not taken.
    Note(String),
    /// The class and the line of the exception that ended the process.
    Crash(String),
}

#[derive(Serialize, Deserialize)]
struct Versioned {
    version: u32,
    #[serde(flatten)]
    process: Process,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub host: String,
    pub pid: u32,
    pub program: String,
    /// A Unix time. Every `age` is in seconds since then, by a clock that is never set.
    pub started_at: f64,
    /// The seconds between captures.
    pub every: f64,
    pub rss_limit: Option<u64>,
    pub container_limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tick {
    pub age: f64,
    pub rss: u64,
    /// The most RSS since the tick before.
    pub high: u64,
    /// The flights that had begun.
    pub requests: u64,
    /// The most PSS of the process's whole cluster since the tick before. One that is alone has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pss: Option<u64>,
}

/// A request, job or trace that has begun and not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flight {
    pub id: u64,
    pub name: Name,
    pub age: f64,
}

/// A flight's part in a rise of RSS.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surge {
    pub id: u64,
    pub name: Name,
    /// When it last grew.
    pub age: f64,
    /// The least RSS from the flight's start until then.
    pub from: u64,
    pub bytes: u64,
    /// The line that it was at while RSS rose.
    pub site: Option<Name>,
    /// The line was seen only after the rise.
    #[serde(default)]
    pub is_late: bool,
    /// How many earlier surges of the same name it stands for too.
    #[serde(default)]
    pub earlier: u32,
}

impl Surge {
    /// What is left of it, if RSS has since been down to `low`.
    fn lasting(&self, low: u64) -> u64 {
        self.bytes.min(low.saturating_sub(self.from))
    }
}
