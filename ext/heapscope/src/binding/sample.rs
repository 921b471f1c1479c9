//! One sample of a run. It stays in Rust until the run is over, so that no later sample can see it.

use heapscope_core::growth::Profile;
use heapscope_core::heap::{ClassTotal, Kind};
use magnus::{Error, RHash, Ruby};
use rustc_hash::FxHashMap;
use std::time::{Duration, SystemTime};

pub struct Sample {
    pub taken_at: SystemTime,
    pub duration: Duration,
    pub gc_stat: Vec<(String, u64)>,
    pub rss_bytes: Option<u64>,
    pub collected: bool,
    /// `None` if only the counters were read.
    pub census: Option<Vec<ClassTotal>>,
    /// The number of paths, if the census came from the graph.
    pub paths: Option<usize>,
}

impl Sample {
    pub fn of_profile(profile: &Profile) -> Self {
        Self {
            taken_at: SystemTime::UNIX_EPOCH,
            duration: Duration::ZERO,
            gc_stat: Vec::new(),
            rss_bytes: None,
            collected: false,
            census: Some(profile.census()),
            paths: Some(profile.path_count()),
        }
    }

    /// The keywords of `Snapshot.new` that are measured, and `paths`.
    pub fn to_hash(&self, ruby: &Ruby) -> Result<RHash, Error> {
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
        hash.aset(ruby.sym_new("paths"), self.paths)?;
        hash.aset(ruby.sym_new("class_stats"), self.class_stats(ruby)?)?;
        hash.aset(ruby.sym_new("census"), self.census.as_ref().map(|_| self.totals(ruby)).transpose()?)?;
        Ok(hash)
    }

    fn counted(&self) -> impl Iterator<Item = &ClassTotal> {
        self.census.iter().flatten().filter(|row| row.class.kind != Kind::Cache)
    }

    fn totals(&self, ruby: &Ruby) -> Result<RHash, Error> {
        let totals = ruby.hash_new();
        totals.aset(ruby.sym_new("objects"), self.counted().map(|row| row.count).sum::<u64>())?;
        totals.aset(ruby.sym_new("bytes"), self.counted().map(|row| row.bytes).sum::<u64>())?;
        totals.aset(ruby.sym_new("collected"), self.collected)?;
        totals.aset(ruby.sym_new("reachable"), self.paths.is_some())?;
        Ok(totals)
    }

    fn class_stats(&self, ruby: &Ruby) -> Result<RHash, Error> {
        let mut by_name = FxHashMap::<&str, (u64, u64)>::default();
        for row in self.counted() {
            let (count, bytes) = by_name.entry(&row.class.name).or_default();
            (*count, *bytes) = (*count + row.count, *bytes + row.bytes);
        }
        let keys = ["name", "count", "shallow_bytes", "average_bytes"].map(|key| ruby.sym_new(key));
        let stats = ruby.hash_new();
        for (name, (count, bytes)) in by_name {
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
}
