//! Joins what each process of a suite saw, and judges it. A worker may have run only a few examples of each file.

use super::feeding::MIN_BYTES;
use super::{Feeding, Judgement};
use crate::detect::Finding;
use crate::growth::Holder;
use crate::{aside, words};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// What one process saw. It crosses from a worker to its parent as JSON.
#[derive(Serialize, Deserialize)]
pub struct Observation {
    /// The heap before the first example, and after the last.
    pub(super) objects: [u64; 2],
    pub(super) bytes: [u64; 2],
    pub(super) files: BTreeMap<String, Kept>,
    pub(super) framework: Kept,
    pub(super) code_bytes: u64,
    pub(super) candidates: Vec<Candidate>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    pub examples: u32,
    pub objects: u64,
    pub bytes: u64,
}

/// A holder that may be a leak, with the finding that it would get.
#[derive(Serialize, Deserialize)]
pub(super) struct Candidate {
    fingerprint: String,
    path: String,
    is_excused: bool,
    holder: Value,
    finding: Option<Value>,
    whole: Feeding,
    files: BTreeMap<String, Feeding>,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    objects: [u64; 2],
    bytes: [u64; 2],
    files: BTreeMap<String, Kept>,
    framework: Kept,
    code_bytes: u64,
    /// Each with its finding, largest first.
    leaks: Vec<(Value, Value)>,
    set_aside: Vec<Value>,
    /// Why the run is inconclusive if it has no leak, as sentences.
    doubts: Vec<String>,
    smallest_leak: String,
}

/// With fewer examples than this, no holder can be fed often enough.
const MIN_EXAMPLES: u32 = 4;

impl Kept {
    fn add(&mut self, other: Self) {
        (self.examples, self.objects) = (self.examples + other.examples, self.objects + other.objects);
        self.bytes += other.bytes;
    }
}

impl Candidate {
    pub fn new(holder: Holder, finding: Option<Finding>, whole: Feeding, files: BTreeMap<String, Feeding>) -> Self {
        let (fingerprint, path, is_excused) =
            (holder.fingerprint.clone(), holder.path.clone(), holder.reason.is_some());
        let finding = finding.map(|finding| json!(finding));
        Self { fingerprint, path, is_excused, holder: json!(holder), finding, whole, files }
    }

    /// The series and the lines stay those of the process that kept most.
    fn add(&mut self, other: Self) {
        self.whole.add(&other.whole);
        other.files.iter().for_each(|(name, file)| self.files.entry(name.clone()).or_default().add(file));
    }

    fn holder(&self, reason: Option<&aside::Exemption>) -> Value {
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|(_, file)| Reverse(file.bytes));
        let mut holder = self.holder.clone();
        if let Some(fields) = holder.as_object_mut() {
            let sources = files.iter().map(|(name, file)| json!({ "name": name, "bytes": file.bytes }));
            fields.insert("sources".into(), sources.collect());
            fields.extend(reason.map(|reason| ("reason".into(), json!(reason))));
        }
        holder
    }

    /// "12 of the 14 examples in 1 file"
    fn feeders(&self) -> String {
        let [fed, ran] = [self.whole.fed, self.whole.ran].map(|[early, late]| words::count(f64::from(early + late)));
        let files = self.files.len();
        format!(
            "{fed} of the {ran} examples in {} file{}",
            words::count(files as f64),
            if files == 1 { "" } else { "s" }
        )
    }

    fn finding(&self) -> Option<Value> {
        let mut finding = self.finding.clone()?;
        let (bytes, fed) = (self.whole.bytes as f64, f64::from(self.whole.fed[0] + self.whole.fed[1]));
        let derived =
            format!("+{} from {}, or {} from each", words::bytes(bytes), self.feeders(), words::bytes(bytes / fed));
        finding.as_object_mut()?.insert("derived".into(), json!([derived]));
        Some(finding)
    }

    fn doubt(&self) -> String {
        let (path, bytes) = (&self.path, words::bytes(self.whole.bytes as f64));
        if self.files.is_empty() {
            format!(
                "{path} grew by {bytes} with no new object, so no example can be blamed. Try leak_memory on its code."
            )
        } else {
            format!("{path} kept {bytes} from {}, which are too few to tell a cache from a leak.", self.feeders())
        }
    }
}

impl Verdict {
    pub fn of(observations: Vec<Observation>) -> Self {
        let smallest_leak =
            format!("{}, if {MIN_EXAMPLES} or more examples of a file add to it", words::bytes(MIN_BYTES as f64));
        let (mut verdict, mut all) = (Self { smallest_leak, ..Self::default() }, Vec::new());
        let most_examples = observations.iter().map(|seen| seen.framework.examples).max().unwrap_or(0);
        if most_examples < MIN_EXAMPLES {
            verdict.doubts.push(format!("A leak shows only when one process runs {MIN_EXAMPLES} or more examples."));
        }
        for seen in observations {
            for end in 0..2 {
                verdict.objects[end] += seen.objects[end];
                verdict.bytes[end] += seen.bytes[end];
            }
            seen.files.into_iter().for_each(|(name, kept)| verdict.files.entry(name).or_default().add(kept));
            verdict.framework.add(seen.framework);
            verdict.code_bytes += seen.code_bytes;
            all.extend(seen.candidates);
        }
        merge(all).iter().for_each(|candidate| verdict.judge(candidate));
        verdict
    }

    fn judge(&mut self, it: &Candidate) {
        match it.whole.judge(&it.files) {
            Judgement::Harmless => {}
            _ if it.is_excused => self.set_aside.push(it.holder(None)),
            Judgement::Slowing => self.set_aside.push(it.holder(Some(&aside::SLOWING))),
            Judgement::Unsure => self.doubts.push(it.doubt()),
            Judgement::Leak => self.leaks.extend(it.finding().map(|finding| (it.holder(None), finding))),
        }
    }
}

/// One for each fingerprint, largest first.
fn merge(mut all: Vec<Candidate>) -> Vec<Candidate> {
    all.sort_by_key(|candidate| Reverse(candidate.whole.bytes));
    let mut merged = BTreeMap::<String, Candidate>::new();
    for candidate in all {
        match merged.get_mut(&candidate.fingerprint) {
            Some(largest) => largest.add(candidate),
            None => drop(merged.insert(candidate.fingerprint.clone(), candidate)),
        }
    }
    let mut merged: Vec<_> = merged.into_values().collect();
    merged.sort_by_key(|candidate| Reverse(candidate.whole.bytes));
    merged
}
