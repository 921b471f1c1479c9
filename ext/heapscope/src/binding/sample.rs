//! One sample of a run. It stays in Rust until the run is over, so that no later sample can see it.

use super::Writer;
use crate::vm;
use heapscope_core::detect::Reading;
use heapscope_core::growth::Profile;
use heapscope_core::heap::{ClassTotal, NameTotal, by_name};
use heapscope_core::native::Usage;
use magnus::{Error, RHash, Ruby};
use std::time::{Duration, SystemTime};

pub struct Sample {
    pub taken_at: SystemTime,
    pub duration: Duration,
    pub gc_stat: Vec<(String, u64)>,
    pub rss_bytes: Option<u64>,
    pub usage: Usage,
    pub collected: bool,
    /// `None` if only the counters were read.
    pub census: Option<Vec<ClassTotal>>,
    /// The census came from the graph.
    pub reachable: bool,
}

impl Sample {
    pub fn of_profile(profile: &Profile) -> Self {
        Self {
            taken_at: SystemTime::UNIX_EPOCH,
            duration: Duration::ZERO,
            gc_stat: Vec::new(),
            rss_bytes: None,
            usage: Usage::default(),
            collected: false,
            census: Some(profile.census()),
            reachable: true,
        }
    }

    pub fn reading(&self) -> Reading<'_> {
        let counter = |name| self.gc_stat.iter().find(|(key, _)| key == name).map(|&(_, value)| value);
        Reading {
            census: self.census.as_deref(),
            live_slots: counter("heap_live_slots"),
            allocated: counter("total_allocated_objects"),
            rss: self.rss_bytes,
            usage: Some(&self.usage),
            collected: self.collected,
            reachable: self.reachable,
        }
    }

    /// The keywords of `Snapshot.new` that are measured.
    pub fn to_hash(&self, ruby: &Ruby) -> Result<RHash, Error> {
        vm::require_room(ruby)?;
        let gc_stat = ruby.hash_new();
        for (key, value) in &self.gc_stat {
            gc_stat.aset(ruby.sym_new(key.as_str()), *value)?;
        }
        let hash = ruby.hash_new();
        let since_epoch = self.taken_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        hash.aset(ruby.sym_new("timestamp"), since_epoch.as_secs_f64())?;
        hash.aset(ruby.sym_new("duration_ms"), self.duration.as_micros() as f64 / 1000.0)?;
        hash.aset(ruby.sym_new("gc_stat"), gc_stat)?;
        hash.aset(ruby.sym_new("rss_bytes"), self.rss_bytes)?;
        let classes = by_name(self.census.as_deref().unwrap_or_default());
        hash.aset(ruby.sym_new("class_stats"), class_stats(ruby, &classes)?)?;
        hash.aset(ruby.sym_new("census"), self.census.as_ref().map(|_| self.totals(ruby, &classes)).transpose()?)?;
        Ok(hash)
    }

    fn totals(&self, ruby: &Ruby, classes: &[NameTotal]) -> Result<RHash, Error> {
        let totals = ruby.hash_new();
        totals.aset(ruby.sym_new("objects"), classes.iter().map(|row| row.count).sum::<u64>())?;
        totals.aset(ruby.sym_new("bytes"), classes.iter().map(|row| row.shallow_bytes).sum::<u64>())?;
        totals.aset(ruby.sym_new("collected"), self.collected)?;
        totals.aset(ruby.sym_new("reachable"), self.reachable)?;
        if let Some(memory) = &self.usage.memory {
            totals.aset(ruby.sym_new("memory"), Writer::new(ruby).write(memory)?)?;
        }
        Ok(totals)
    }
}

fn class_stats(ruby: &Ruby, classes: &[NameTotal]) -> Result<RHash, Error> {
    let keys = ["name", "count", "shallow_bytes", "average_bytes"].map(|key| ruby.sym_new(key));
    let stats = ruby.hash_new();
    for &NameTotal { name, count, shallow_bytes: bytes } in classes {
        let (row, name) = (ruby.hash_new(), ruby.str_new(name));
        magnus::value::ReprValue::freeze(name);
        row.aset(keys[0], name)?;
        row.aset(keys[1], count)?;
        row.aset(keys[2], bytes)?;
        row.aset(keys[3], (bytes as f64 / count.max(1) as f64 * 100.0).round() / 100.0)?;
        stats.aset(name, row)?;
    }
    Ok(stats)
}
