//! Which callers' sampled blocks keep growing over a run.

use super::Caller;
use crate::site::Site;
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// Older checkpoints are thinned to this many, so a run of any length takes bounded memory.
const MAX_CHECKPOINTS: usize = 8;

/// A library and a line whose blocks grew.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub library: String,
    pub through_ruby: bool,
    pub site: Option<Site>,
    pub call: Option<Call>,
    pub bytes_per_cycle: f64,
}

/// The method that was running when blocks were asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: String,
    pub raised: bool,
}

impl Source {
    pub const RUBY: &str = "ruby";
}

/// What the sampling of `malloc` found.
#[derive(Clone, Debug, Default)]
pub enum Sampling {
    /// Nobody asked for it.
    #[default]
    Off,
    /// The run ended before native memory was suspect.
    TooLate,
    /// Why, as a clause.
    Failed(String),
    Done(Vec<Source>),
}

/// The bytes that each caller had not freed after some of the cycles.
pub struct Checkpoints<C = Caller>(Vec<(usize, FxHashMap<C, f64>)>);

impl<C: Copy + Eq + Hash> Checkpoints<C> {
    pub fn since(cycle: usize) -> Self {
        Self(vec![(cycle, FxHashMap::default())])
    }

    pub fn push(&mut self, cycle: usize, bytes: FxHashMap<C, f64>) {
        if self.0.len() >= MAX_CHECKPOINTS {
            let span = |at: usize| self.0[at + 1].0 - self.0[at - 1].0;
            let closest = (2..self.0.len() - 1).min_by_key(|&at| span(at)).unwrap_or(2);
            self.0.remove(closest);
        }
        self.0.push((cycle, bytes));
    }

    /// A caller's rate is the lower of those over the whole time and over its later half, so a step or a cache that has
    /// filled counts for little. Both start after the first cycle, whose blocks merely replace ones from before.
    pub fn sampling(&self, source: impl Fn(C, f64) -> Source) -> Sampling {
        let [.., _, (end, newest)] = &self.0[..] else { return Sampling::TooLate };
        let earlier = &self.0[usize::from(self.0.len() > 2)..self.0.len() - 1];
        let middle = earlier.iter().rfind(|(cycle, _)| cycle * 2 <= earlier[0].0 + end).unwrap_or(&earlier[0]);
        let rates = newest.iter().map(|(caller, bytes)| {
            let since = |(cycle, before): &(usize, FxHashMap<C, f64>)| {
                (bytes - before.get(caller).unwrap_or(&0.0)) / (end - cycle) as f64
            };
            (caller, since(&earlier[0]).min(since(middle)))
        });
        let growing = rates.filter(|(_, rate)| *rate > 0.0);
        Sampling::Done(growing.map(|(caller, rate)| source(*caller, rate)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::native::LibraryId;

    #[test]
    fn only_a_caller_that_grows_to_the_end_is_a_source() {
        let names = ["leak", "buffer", "step", "ring"].map(String::from);
        let mut checkpoints = Checkpoints::since(10);
        for cycle in 11..=100 {
            let age = (cycle - 10) as f64;
            let bytes = [500.0 * age, 90_000.0, if age > 5.0 { 90_000.0 } else { 0.0 }, 2000.0 * age.min(20.0)];
            let caller = |index| Caller { library: Some(LibraryId(index)), ..Caller::default() };
            checkpoints.push(cycle, (0..).map(caller).zip(bytes).collect());
        }
        let source = |caller: Caller, rate| caller.named(&names, |_| unreachable!()).source(rate);
        let Sampling::Done(sources) = checkpoints.sampling(source) else { panic!("no sources") };
        assert_eq!(sources.iter().map(|it| (&*it.library, it.bytes_per_cycle)).collect::<Vec<_>>(), [("leak", 500.0)]);
        assert_eq!(checkpoints.0.len(), MAX_CHECKPOINTS);
    }
}
