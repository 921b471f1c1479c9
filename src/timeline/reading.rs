//! Reads a timeline, and trusts none of it.

use super::{Flight, Line, Process, Surge, Tick, VERSION, Versioned};
use crate::{Error, Result};
use serde::Serialize;

/// No process has more memory or lives longer, and no time of day that is later has four digits for its year.
const MAX_BYTES: u64 = 1 << 48;
const MAX_SECONDS: f64 = 1e11;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Timeline {
    #[serde(flatten)]
    pub process: Process,
    /// Oldest first, and at least one.
    pub ticks: Vec<Tick>,
    /// Oldest first.
    pub flights: Vec<Flight>,
    /// Largest first.
    pub surges: Vec<Surge>,
    pub note: Option<String>,
    pub crash: Option<String>,
    /// The lines that could not be read.
    pub damaged: usize,
}

impl Timeline {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bad = |text: &str| Error::BadFile(text.into());
        let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        let mut lines = lines.map(|line| serde_json::from_slice(line).ok().filter(is_sane));
        let Some(Some(Line::HeapscopeTimeline(Versioned { version, process }))) = lines.next() else {
            return Err(bad("the file is not a timeline, or its first line is damaged"));
        };
        if version > VERSION {
            let text = format!("the timeline has version {version}, and this heapscope reads up to {VERSION}");
            return Err(bad(&format!("{text}; upgrade heapscope")));
        }
        let mut timeline = Self { process, ..Self::default() };
        for line in lines {
            match line {
                Some(Line::Tick(tick)) => timeline.ticks.push(tick),
                Some(Line::Flight(flight)) => timeline.flights.push(flight),
                Some(Line::Surge(surge)) => timeline.surges.push(surge),
                Some(Line::Note(note)) => timeline.note = Some(note),
                Some(Line::Crash(crash)) => timeline.crash = Some(crash),
                Some(Line::HeapscopeTimeline(_)) | None => timeline.damaged += 1,
            }
        }
        timeline.ticks.sort_by(|a, b| a.age.total_cmp(&b.age).then(b.high.cmp(&a.high)));
        timeline.ticks.dedup_by_key(|tick| tick.age);
        timeline.flights.sort_by(|a, b| a.age.total_cmp(&b.age));
        timeline.surges.sort_by_key(|surge| std::cmp::Reverse(surge.bytes));
        if timeline.ticks.is_empty() {
            Err(bad("the timeline is cut off before its first entry"))
        } else {
            Ok(timeline)
        }
    }

    pub fn last(&self) -> Tick {
        self.at(f64::INFINITY)
    }

    /// The last tick up to this age, or the first of all.
    pub fn at(&self, age: f64) -> Tick {
        let index = self.ticks.partition_point(|tick| tick.age <= age).saturating_sub(1);
        self.ticks.get(index).copied().unwrap_or_default()
    }
}

fn is_sane(line: &Line) -> bool {
    let (seconds, bytes) = match line {
        Line::HeapscopeTimeline(header) => (header.process.started_at, 0),
        Line::Tick(tick) => (tick.age, tick.rss | tick.high | tick.requests | tick.pss.unwrap_or(0)),
        Line::Flight(flight) => (flight.age, 0),
        Line::Surge(surge) => (surge.age, surge.from | surge.bytes),
        Line::Note(_) | Line::Crash(_) => (0.0, 0),
    };
    (0.0..MAX_SECONDS).contains(&seconds) && bytes < MAX_BYTES
}
