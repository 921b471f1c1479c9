use super::Bound;
use crate::aside::Exemption;
use crate::heap::{Site, VariableUse};
use serde::Serialize;
use std::collections::BTreeMap;

/// The place that keeps what grows. There is one for each cause.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Holder {
    pub path: String,
    /// On down to where most of the new bytes are.
    pub heaviest_path: String,
    pub other_paths: Vec<String>,
    pub class_name: String,
    pub series: Vec<i64>,
    pub unit: Unit,
    pub objects_per_cycle: f64,
    pub bytes_per_cycle: f64,
    /// What its objects keep from the allocator, and Ruby does not count.
    pub native_bytes_per_cycle: f64,
    pub retained_bytes: u64,
    /// What it gained, most bytes first.
    pub top_classes: Vec<ClassGrowth>,
    pub allocation_sites: Vec<SiteShare>,
    /// The requests, jobs or traces that made what it gained, most bytes first.
    pub sources: Vec<SourceShare>,
    /// The line that made most of its entries themselves, which is where they are usually stored.
    pub entry_site: Option<String>,
    /// The lines of its owner's code that add its entries, as reports show them, the likeliest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stored_at: Vec<String>,
    /// How the path began in heapscope 1.0, if it was written another way there.
    pub former_path: Option<String>,
    /// The same in every run, process and checkout.
    pub fingerprint: String,
    pub bound: Option<Bound>,
    /// Why it is set aside, if it is.
    pub reason: Option<&'static Exemption>,
    /// The exemption that is declared for its path, which may not hold.
    #[serde(skip)]
    pub declared: Option<&'static Exemption>,
    /// Its place among the holders that are not set aside. A finding refers to it by this.
    #[serde(skip)]
    pub rank: usize,
    #[serde(skip)]
    pub traits: Traits,
}

impl Holder {
    /// Fastest first.
    pub fn sort(holders: &mut [Self]) {
        let rate = |holder: &Self| holder.bytes_per_cycle + holder.native_bytes_per_cycle;
        holders.sort_by(|a, b| rate(b).total_cmp(&rate(a)).then_with(|| a.path.cmp(&b.path)));
        holders.iter_mut().enumerate().for_each(|(rank, holder)| holder.rank = rank);
    }

    /// The line to send its user to.
    pub fn main_site(&self) -> Option<&str> {
        self.entry_site.as_deref().or(self.allocation_sites.first().map(|share| share.site.as_str()))
    }

    /// The files that made what it gained.
    pub fn files(&self) -> Vec<&str> {
        let sites = self.allocation_sites.iter().map(|share| share.site.as_str());
        let mut files: Vec<_> = sites.filter_map(|site| Some(site.rsplit_once(':')?.0)).collect();
        files.sort_unstable();
        files.dedup();
        files
    }
}

/// What a holder's series counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Entries,
    Bytes,
    Objects,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ClassGrowth {
    pub name: String,
    pub count: i64,
    pub shallow_bytes: i64,
}

impl ClassGrowth {
    /// Every program is full of these, so another class says more about what grows.
    pub fn is_generic(&self) -> bool {
        ["String", "Array", "Hash", "Symbol", "Float", "Integer", "Time", "Proc"].contains(&self.name.as_str())
    }
}

/// What the detectors need to know about a holder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traits {
    /// The last name on the path, such as `@by_request`.
    pub variable: String,
    pub on_thread: bool,
    pub is_collection: bool,
    /// Its entries are blocks, or little more than wrappers of blocks.
    pub holds_callbacks: bool,
    pub store: Option<Store>,
    /// The class of its keys, if nothing else holds them.
    pub lone_keys: Option<String>,
    pub variable_use: VariableUse,
    /// The innermost lines, which may be a library's, that made most of its entries and most of its blocks.
    pub entry_line: Option<String>,
    pub block_line: Option<String>,
    /// The share of the new bytes that blocks hold through captured variables.
    pub captured_share: f64,
    /// The visible classes that multiply, the program's own first, and then those nearest the holder.
    pub growing_classes: Vec<ClassGrowth>,
    /// It is one of the VM's tables that a GC prunes, so without a GC its growth means nothing.
    pub needs_gc: bool,
    /// What grows is the VM's call caches.
    pub is_call_caches: bool,
    /// It gains objects of C code's, whose memory Ruby does not count.
    pub wraps_native: bool,
    /// The classes of those objects that are not Ruby's own.
    pub extension_classes: Vec<String>,
    /// Its last cycles added as much each as its very first did, so nothing has begun to leave it.
    pub keeps_first_pace: bool,
    /// It stands for many variables, each of which grew once.
    pub is_spread: bool,
    /// Ruby itself keeps it, so the program has no way to clear it.
    pub is_rubys: bool,
    /// Whose state it is, if a class's or a module's.
    pub owner: Option<Owner>,
    pub places: Vec<super::Place>,
}

/// One of Ruby's own tables, which no program can bound or clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Symbols,
    /// Those that keep what they captured.
    Finalizers,
    /// A module's methods, constants and variables.
    Definitions,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// The class or module.
    pub name: String,
    /// The constant whose definition says who wrote it: the owner, or the holder itself.
    pub constant: String,
    /// What grows has no name, because the holder keeps it inside.
    pub is_inside: bool,
    /// The constant that has it, if it is an instance. Whoever set that may replace it.
    pub held_in: Option<String>,
}

/// The objects under a holder that one line allocated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SiteShare {
    pub site: String,
    pub count: u64,
    pub shallow_bytes: u64,
    pub classes: BTreeMap<String, u64>,
    pub class_bytes: BTreeMap<String, u64>,
    pub method_id: String,
    pub allocated_in: Option<String>,
}

impl SiteShare {
    pub fn at(site: &Site) -> Self {
        Self {
            site: site.place(),
            count: 0,
            shallow_bytes: 0,
            classes: BTreeMap::new(),
            class_bytes: BTreeMap::new(),
            method_id: site.method.clone(),
            allocated_in: site.allocated_in.clone(),
        }
    }

    pub fn add(&mut self, class: &str, count: u64, bytes: u64) {
        self.count += count;
        self.shallow_bytes = self.shallow_bytes.saturating_add(bytes);
        *self.classes.entry(class.into()).or_default() += count;
        let class_bytes = self.class_bytes.entry(class.into()).or_default();
        *class_bytes = class_bytes.saturating_add(bytes);
    }
}

/// One source's estimated part of what a holder gained.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SourceShare {
    pub name: String,
    pub bytes: u64,
}
