//! Decides what a living process writes to its timeline, and where.

use super::surges::Surges;
use super::{Flight, Line, MB, Process, Surge, Tick, VERSION, Versioned};
use crate::trace::{Name, clip};

/// A run of lines of one width, which is a power of two.
#[derive(Clone, Copy)]
struct Region {
    start: usize,
    width: usize,
    lines: usize,
}

const HEADER: Region = Region { start: 0, width: 2048, lines: 1 };
const NOTE: Region = HEADER.then(2048, 1);
const SURGES: Region = NOTE.then(4096, 12);
const FLIGHTS: Region = SURGES.then(512, 128);
/// The latest ticks in a ring, and then ticks that span the whole life.
const RECENT: Region = FLIGHTS.then(128, 128);
const LIFE: Region = RECENT.then(128, 256);
const CRASH: Region = LIFE.then(2048, 1);

/// A tick is written after this many seconds, or sooner if RSS has moved by this much.
const TICK_SECONDS: f64 = 0.4;
const TICK_BYTES: u64 = MB;
/// The allocator gives back and takes again less than this all the time.
const SURGE_BYTES: u64 = 20 * MB;
/// A surge that has not grown for this many seconds may have left the line that made it.
const RISING_SECONDS: f64 = 0.08;
/// No character of a name takes more than six bytes in JSON, so this many always fit a flight's line.
const SHORT_NAME_CHARACTERS: usize = 64;

/// Where the lines go.
pub trait Sink {
    fn write(&mut self, offset: u64, bytes: &[u8]);
}

/// What is cheap to read about the process.
#[derive(Clone, Copy, Default)]
pub struct Pulse {
    pub age: f64,
    pub rss: u64,
    /// What all threads have had the system map in.
    pub touched: u64,
    /// That of its whole cluster.
    pub pss: Option<u64>,
}

/// The system's id of the thread that runs a flight, and what that thread has had mapped in.
#[derive(Clone, Copy)]
pub struct Worker {
    pub thread: u32,
    pub touched: u64,
}

struct Open {
    flight: Flight,
    worker: Worker,
    /// As it began, but with the least RSS since. A job often frees the last one's garbage before it grows.
    before: Pulse,
}

pub struct Journal<S> {
    pub sink: S,
    latest: Pulse,
    requests: u64,
    written: Option<Tick>,
    recent_count: usize,
    life: Vec<Tick>,
    /// The seconds between two ticks of `life`, and the most RSS and PSS since the last.
    step: f64,
    high: u64,
    high_pss: Option<u64>,
    flights: Vec<Option<Open>>,
    surges: Surges,
}

impl Region {
    const fn end(self) -> usize {
        self.start + self.width * self.lines
    }

    const fn then(self, width: usize, lines: usize) -> Self {
        Self { start: self.end(), width, lines }
    }

    /// A blank line for `None`. False if the line is too long.
    fn put(self, sink: &mut impl Sink, index: usize, line: Option<Line>) -> bool {
        let mut bytes = line.and_then(|line| serde_json::to_vec(&line).ok()).unwrap_or_default();
        let fits = bytes.len() < self.width;
        if fits {
            bytes.resize(self.width - 1, b' ');
            bytes.push(b'\n');
            sink.write((self.start + index * self.width) as u64, &bytes);
        }
        fits
    }
}

impl<S: Sink> Journal<S> {
    /// It writes the whole file, so that later writes need no more of the disk.
    pub fn new(mut sink: S, process: Process, first: Pulse) -> Self {
        let blank = |it: Region| format!("{:1$}\n", "", it.width - 1).repeat(it.lines);
        sink.write(0, [HEADER, NOTE, SURGES, FLIGHTS, RECENT, LIFE, CRASH].map(blank).concat().as_bytes());
        HEADER.put(&mut sink, 0, Some(Line::HeapscopeTimeline(Versioned { version: VERSION, process })));
        let (life, flights, surges) = (Vec::with_capacity(LIFE.lines), Vec::new(), Surges::new(SURGES.lines));
        let (latest, written, high, high_pss) = (first, None, 0, None);
        let mut journal = Self {
            sink,
            latest,
            requests: 0,
            written,
            recent_count: 0,
            life,
            step: 1.0,
            high,
            high_pss,
            flights,
            surges,
        };
        journal.tick(first, |_| None);
        journal
    }

    pub fn latest(&self) -> Pulse {
        self.latest
    }

    pub fn requests(&self) -> u64 {
        self.requests
    }

    pub fn is_busy(&self) -> bool {
        self.open().next().is_some()
    }

    /// `touched_by` reads what a thread has had mapped in. It is asked only while RSS surges.
    pub fn tick(&mut self, now: Pulse, touched_by: impl Fn(u32) -> Option<u64>) {
        let is_rising = now.rss > self.latest.rss;
        (self.latest, self.high, self.high_pss) = (now, self.high.max(now.rss), self.high_pss.max(now.pss));
        let tick = Tick { age: now.age, rss: now.rss, high: now.rss, requests: self.requests, pss: now.pss };
        let is_due = |last: Tick| now.age - last.age >= TICK_SECONDS || now.rss.abs_diff(last.rss) >= TICK_BYTES;
        if self.written.is_none_or(is_due) {
            RECENT.put(&mut self.sink, self.recent_count % RECENT.lines, Some(Line::Tick(tick)));
            (self.written, self.recent_count) = (Some(tick), self.recent_count + 1);
        }
        if self.life.last().is_none_or(|last| now.age - last.age >= self.step) {
            let (high, pss) = (std::mem::take(&mut self.high), self.high_pss.take());
            self.extend_life(Tick { high, pss, ..tick });
        }
        let surges: Vec<_> = self.open().filter(|_| is_rising).filter_map(|it| it.surge(now, &touched_by)).collect();
        self.surges.follow(now.rss);
        self.flights.iter_mut().flatten().for_each(|open| open.before.rss = open.before.rss.min(now.rss));
        for surge in surges {
            let is_open = |id| self.flights.iter().flatten().any(|open| open.flight.id == id);
            for (index, changed) in self.surges.keep(surge, now.rss, is_open) {
                SURGES.put(&mut self.sink, index, Some(Line::Surge(changed)));
            }
        }
    }

    /// A flight that finds every line taken is only counted.
    pub fn begin(&mut self, flight: Flight, worker: Worker) {
        self.requests += 1;
        let index = self.flights.iter().position(Option::is_none).unwrap_or(self.flights.len());
        if index < FLIGHTS.lines {
            self.flights.resize_with(self.flights.len().max(index + 1), || None);
            self.flights[index] = Some(Open { flight, worker, before: self.latest });
            self.write_flight(index);
        }
    }

    pub fn rename(&mut self, id: u64, name: Name) {
        if let Some(index) = self.index_of(id) {
            self.flights[index].iter_mut().for_each(|open| open.flight.name = name.clone());
            self.write_flight(index);
        }
        self.amend(id, |surge| surge.name = name);
    }

    pub fn end(&mut self, id: u64) {
        if let Some(index) = self.index_of(id) {
            self.flights[index] = None;
            FLIGHTS.put(&mut self.sink, index, None);
        }
    }

    /// The flights whose lines are wanted at this age: each one's id, its thread, and whether its rise is over. Those
    /// are wanted only if they have no line yet.
    pub fn rising(&self, age: f64) -> Vec<(u64, u32, bool)> {
        let wanted = |surge: &Surge| {
            let is_late = age - surge.age >= RISING_SECONDS;
            let open = self.open().find(|open| open.flight.id == surge.id)?;
            (!is_late || surge.site.is_none()).then_some((surge.id, open.worker.thread, is_late))
        };
        self.surges.iter().filter_map(wanted).collect()
    }

    pub fn locate(&mut self, id: u64, site: &str, is_late: bool) {
        self.amend(id, |surge| (surge.site, surge.is_late) = (Some(clip(site).into()), is_late));
    }

    pub fn crash(&mut self, text: &str) {
        CRASH.put(&mut self.sink, 0, Some(Line::Crash(clip(text).into())));
    }

    pub fn note(&mut self, text: Option<&str>) {
        NOTE.put(&mut self.sink, 0, text.map(|text| Line::Note(clip(text).into())));
    }

    fn open(&self) -> impl Iterator<Item = &Open> {
        self.flights.iter().flatten()
    }

    fn index_of(&self, id: u64) -> Option<usize> {
        self.flights.iter().position(|open| open.as_ref().is_some_and(|open| open.flight.id == id))
    }

    fn write_flight(&mut self, index: usize) {
        let Some(Open { flight, .. }) = &self.flights[index] else { return };
        if !FLIGHTS.put(&mut self.sink, index, Some(Line::Flight(flight.clone()))) {
            let name = flight.name.chars().take(SHORT_NAME_CHARACTERS).collect::<String>().into();
            FLIGHTS.put(&mut self.sink, index, Some(Line::Flight(Flight { name, ..*flight })));
        }
    }

    /// When its lines are full, each two ticks become one.
    fn extend_life(&mut self, tick: Tick) {
        let mut changed = self.life.len()..self.life.len() + 1;
        if self.life.len() == LIFE.lines {
            let merge = |pair: &[Tick]| {
                let (first, last) = (pair[0], pair[pair.len() - 1]);
                Tick { high: first.high.max(last.high), pss: first.pss.max(last.pss), ..last }
            };
            let merged: Vec<_> = self.life[1..].chunks(2).map(merge).collect();
            self.life.splice(1.., merged);
            (self.step, changed) = (self.step * 2.0, 0..LIFE.lines);
        }
        self.life.push(tick);
        changed.for_each(|index| _ = LIFE.put(&mut self.sink, index, self.life.get(index).copied().map(Line::Tick)));
    }

    fn amend(&mut self, id: u64, change: impl FnOnce(&mut Surge)) {
        if let Some((index, surge)) = self.surges.find(id) {
            change(surge);
            SURGES.put(&mut self.sink, index, Some(Line::Surge(surge.clone())));
        }
    }
}

impl Open {
    /// A thread is given what it touched itself, so a flight is not blamed for its neighbour. A huge page is touched
    /// only once, so it is given at least its share of all that was touched.
    fn surge(&self, now: Pulse, touched_by: impl Fn(u32) -> Option<u64>) -> Option<Surge> {
        let rise = Some(now.rss.saturating_sub(self.before.rss)).filter(|&rise| rise >= SURGE_BYTES)?;
        let own = touched_by(self.worker.thread)?.saturating_sub(self.worker.touched);
        let share = own as f64 / now.touched.saturating_sub(self.before.touched).max(1) as f64;
        let bytes = own.max((rise as f64 * share) as u64).min(rise);
        let Flight { id, name, .. } = self.flight.clone();
        let (age, from) = (now.age, self.before.rss);
        (bytes >= SURGE_BYTES).then_some(Surge { id, name, age, from, bytes, site: None, is_late: false, earlier: 0 })
    }
}
