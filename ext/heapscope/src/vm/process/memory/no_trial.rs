//! Stands in for the trial on systems that cannot copy a process unseen.

use magnus::{Error, Ruby};

pub enum Trial {}

impl Trial {
    pub fn start(_: &Ruby) -> Option<Self> {
        None
    }

    pub fn finish(self, _: &Ruby) -> Result<Option<u64>, Error> {
        match self {}
    }
}
