//! Stands in for the sampling of `malloc` on systems whose import tables heapscope cannot patch.

use heapscope_core::native::{Caller, Checkpoints, Sampling};
use magnus::Ruby;
use rustc_hash::FxHashMap;

pub enum MallocSampler {}

impl MallocSampler {
    pub fn start(_: &Ruby, _: Vec<String>, _: usize) -> Result<Self, &'static str> {
        Err("malloc can be sampled only on Linux, on x86-64 and arm64")
    }

    pub fn go_on(&self, _: usize) {
        match *self {}
    }

    pub fn live_bytes(&self) -> FxHashMap<Caller, f64> {
        match *self {}
    }

    pub fn sources(&self, _: &Checkpoints) -> Sampling {
        match *self {}
    }
}
