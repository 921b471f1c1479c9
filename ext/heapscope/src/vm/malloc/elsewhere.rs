//! Stands in for the sampling of `malloc` on systems whose import tables heapscope cannot patch.

use heapscope_core::heap::Site;
use heapscope_core::native::{Asker, Caller, Checkpoints, Sampling};
use heapscope_core::peak::Peak;
use magnus::{Error, Ruby};
use rustc_hash::FxHashMap;

const UNSUPPORTED: &str = "malloc can be sampled only on Linux, on x86-64 and arm64";

pub enum MallocSampler {}
pub enum PeakSampler {}
pub enum Tally {}

pub fn may_have_importer(_: &std::ffi::CStr) -> bool {
    true
}

impl MallocSampler {
    pub fn start(_: &Ruby, _: Vec<String>, _: usize) -> Result<Self, &'static str> {
        Err(UNSUPPORTED)
    }

    pub fn for_run(self, _: &Ruby) -> Self {
        match self {}
    }

    pub fn go_on(&self, _: usize) {
        match *self {}
    }

    pub fn checkpoint(&self) -> FxHashMap<Caller, f64> {
        match *self {}
    }

    pub fn mark(&self) -> u64 {
        match *self {}
    }

    pub fn survivors(&self, _: u64) -> Result<Vec<(Asker, u64)>, &'static str> {
        match *self {}
    }

    pub fn sources(&self, _: &Checkpoints) -> Sampling {
        match *self {}
    }
}

impl PeakSampler {
    pub fn so_far(&self, _: &Ruby) -> Result<Peak, &'static str> {
        match *self {}
    }

    pub fn start(_: &Ruby, _: Vec<String>, _: bool) -> Result<Result<Self, &'static str>, Error> {
        Ok(Err(UNSUPPORTED))
    }

    pub fn leave_out_garbage(&self) {
        match *self {}
    }

    pub fn returned(&self, _: &Ruby) {
        match *self {}
    }

    pub fn finish(self, _: &Ruby) -> Result<Peak, &'static str> {
        match self {}
    }
}

impl Tally {
    pub fn start(_: &Ruby, _: Vec<String>, _: usize) -> Result<Self, &'static str> {
        Err(UNSUPPORTED)
    }

    pub fn another(_: Vec<String>, _: usize) -> Result<Self, &'static str> {
        Err(UNSUPPORTED)
    }

    pub fn count_none_here() {}

    pub fn count_here(&self, _: bool) {
        match *self {}
    }

    pub fn bytes(&self) -> u64 {
        match *self {}
    }

    pub fn take_lines(&self) -> Vec<(Option<Site>, u64)> {
        match *self {}
    }

    pub fn at_peak(&self) -> Option<Vec<(Option<Site>, u64)>> {
        match *self {}
    }
}
