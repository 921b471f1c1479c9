//! Divides the growth of native memory among the holders and the libraries.
//!
//! The allocator's count is exact and the samples are not, so the samples only give each its share.

use super::growth::{Basis, Growth};
use crate::detect::Evidence;
use crate::growth::Holder;
use crate::growth::series::rise;
use crate::native::{Call, Sampling, Source};
use crate::words;
use serde::Serialize;

/// Samples that found less than this share of the growth have missed some calls.
const FOUND_SHARE: f64 = 0.4;
/// A smaller share of the growth may be chance in the samples.
const MIN_SHARE: f64 = 0.1;
const MAX_SITES: usize = 3;

/// Native memory that keeps growing, and that no Ruby holder keeps.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NativeLeak {
    pub library: Option<String>,
    /// The app's line that asked for most of it, and the gem's line under that.
    pub site: Option<String>,
    pub allocated_in: Option<String>,
    pub other_sites: Vec<String>,
    pub bytes_per_cycle: f64,
    /// The bytes gained since the first sample.
    pub series: Vec<i64>,
    pub fingerprint: String,
    /// The call at `site`. It counts as raising if nearly all of that line's bytes were lost in calls that raised.
    #[serde(skip)]
    pub call: Option<Call>,
}

impl NativeLeak {
    pub fn name(&self) -> &str {
        self.library.as_deref().unwrap_or("Native memory")
    }

    /// `sources` are its own, largest first.
    fn new(evidence: &Evidence, growth: &Growth, rate: f64, sources: &[&Source]) -> Self {
        let library = sources.first().map(|source| source.library.clone());
        let main = sources.iter().filter(|it| it.bytes_per_cycle >= MIN_SHARE * rate).filter_map(|it| it.site.as_ref());
        let mut sites = Vec::new();
        for site in main.clone().map(|site| evidence.program.shorten(&site.place())) {
            sites.extend((!sites.contains(&site) && sites.len() < MAX_SITES).then_some(site));
        }
        let top = main.into_iter().next();
        // A line's number changes with every edit above it.
        let place = top.map(|site| format!("{} {}", evidence.program.shorten(&site.file), site.method));
        Self {
            fingerprint: words::fingerprint(&[&library, &place].map(|it| it.as_deref().unwrap_or_default()).join(" ")),
            allocated_in: top.and_then(|site| site.allocated_in.as_deref()).map(|it| evidence.program.shorten(it)),
            site: sites.first().cloned(),
            other_sites: sites.into_iter().skip(1).collect(),
            series: growth.series.iter().map(|&bytes| (bytes as f64 * rate / growth.rate) as i64).collect(),
            bytes_per_cycle: rate,
            call: sources.first().and_then(|first| call(first, sources)),
            library,
        }
    }
}

fn call(first: &Source, sources: &[&Source]) -> Option<Call> {
    let same: Vec<_> = sources.iter().copied().filter(|source| source.site == first.site).collect();
    let returned: Vec<_> =
        same.iter().copied().filter(|it| it.call.as_ref().is_some_and(|call| !call.raised)).collect();
    Some(Call { raised: total(&returned) < MIN_SHARE * total(&same), ..first.call.clone()? })
}

/// Gives the holders their parts, and returns the leaks that remain, fastest first.
pub(super) fn divide(evidence: &mut Evidence, growth: &Growth, sampling: &Sampling) -> Vec<NativeLeak> {
    let mut sources = match sampling {
        Sampling::Done(sources) if growth.basis == Basis::Allocator => sources.clone(),
        _ => Vec::new(),
    };
    let suspects = suspects(evidence);
    let owners: Vec<_> = sources.iter().map(|source| owner(source, &sources, &suspects)).collect();
    let unlocated = scale(&mut sources, &owners, growth);
    let mut held = vec![0.0; suspects.len()];
    let mut loose = Vec::new();
    for (source, owner) in sources.iter().zip(owners) {
        match owner {
            Some(index) => held[index] += source.bytes_per_cycle,
            None if is_own(evidence, source) => {}
            None => loose.push(source),
        }
    }
    let mut shares: Vec<_> = group(loose).into_iter().map(|group| (total(&group), group)).collect();
    match suspects.iter().position(|holder| is_likely_owner(holder)) {
        Some(index) => held[index] += unlocated,
        None if unlocated - growth.overhead > growth.least => shares.push((unlocated, Vec::new())),
        None => {}
    }
    let counts = |rate: f64| rate > growth.least && rate >= MIN_SHARE * growth.rate;
    // If many small parts add up to the growth, the largest stands for them.
    let is_spread = !held.iter().chain(shares.iter().map(|(rate, _)| rate)).any(|&rate| counts(rate));
    shares.sort_by(|a, b| b.0.total_cmp(&a.0));
    let kept = shares.iter().enumerate().filter(|(rank, (rate, _))| counts(*rate) || (is_spread && *rank == 0));
    let kept = kept.filter(|(_, (rate, group))| match group.first() {
        None => *rate > growth.drift[0] || (evidence.rule.is_open() && matches!(sampling, Sampling::TooLate)),
        Some(source) => source.library != Source::RUBY || *rate > growth.drift[1],
    });
    let leaks = kept.map(|(_, (rate, group))| NativeLeak::new(evidence, growth, *rate, group)).collect();
    if let Some(holders) = &mut evidence.holders {
        let parts = holders.iter_mut().zip(held).filter(|(_, rate)| *rate > growth.least + growth.overhead);
        parts.for_each(|(holder, rate)| holder.native_bytes_per_cycle = rate);
        Holder::sort(holders);
    }
    leaks
}

/// The VM's tables grow for heapscope's own code too, and for the collections that it runs.
fn is_own(evidence: &Evidence, source: &Source) -> bool {
    source.library == Source::RUBY
        && source.site.as_ref().is_some_and(|site| evidence.program.is_own(&site.innermost()))
}

/// Whoever may keep native memory: the leaks, and then what is exempt but still fills. A run that can go on does not
/// rely on an exemption, and sees whether the memory stops.
fn suspects<'a>(evidence: &'a Evidence) -> Vec<&'a Holder> {
    let still_fills = |holder: &&Holder| rise(&holder.series[holder.series.len().saturating_sub(1) / 2..]) > 0;
    let exempt = evidence.set_aside.iter().chain(&evidence.unsure).filter(still_fills);
    evidence.holders.iter().flatten().chain(exempt.filter(|_| !evidence.rule.is_open())).collect()
}

/// Without lines, a leak of C objects is taken for the owner. An exempt holder is not, as that would hide the growth.
fn is_likely_owner(holder: &Holder) -> bool {
    holder.reason.is_none() && holder.traits.wraps_native
}

/// Whether an exempt holder gains an extension's objects, and there are no lines to show that a leak is not theirs.
pub(super) fn may_be_exempt(evidence: &Evidence, leaks: &[NativeLeak]) -> bool {
    let is_unlocated = leaks.iter().any(|leak| leak.library.is_none());
    let mut exempt = suspects(evidence).into_iter().filter(|holder| holder.reason.is_some());
    exempt.any(|it| !it.traits.extension_classes.is_empty() && (is_unlocated || it.allocation_sites.is_empty()))
}

/// The holder whose objects come from the same line. A C object's library may also add to it from other lines, and so
/// may any library from the file that makes an extension's objects, as a certificate store is filled after it is made.
fn owner(source: &Source, all: &[Source], holders: &[&Holder]) -> Option<usize> {
    let shares_line = |holder: &Holder, source: &Source| {
        let place = source.site.as_ref().map(|site| site.place());
        (holder.traits.wraps_native || source.through_ruby)
            && holder.allocation_sites.iter().any(|share| Some(&share.site) == place.as_ref())
    };
    let shares_library = |holder: &Holder| {
        let has_no_lines = holder.allocation_sites.is_empty() && source.library != Source::RUBY;
        let has_line = || all.iter().any(|it| it.library == source.library && shares_line(holder, it));
        (has_no_lines && is_likely_owner(holder)) || (holder.traits.wraps_native && has_line())
    };
    let shares_file = |holder: &Holder| {
        let file = source.site.as_ref().map(|site| site.file.as_str());
        let mut made = holder
            .allocation_sites
            .iter()
            .filter(|share| share.classes.keys().any(|it| holder.traits.extension_classes.contains(it)));
        made.any(|share| share.site.rsplit_once(':').map(|(file, _)| file) == file)
    };
    let first = |test: &dyn Fn(&Holder) -> bool| holders.iter().position(|holder| test(holder));
    first(&|holder| shares_line(holder, source)).or_else(|| first(&shares_library)).or_else(|| first(&shares_file))
}

/// Takes out what the objects count, and fits the rest to the allocator's rate. Gives the rate that has no source.
fn scale(sources: &mut [Source], owners: &[Option<usize>], growth: &Growth) -> f64 {
    let may_be_buffer =
        |source: &Source, owner: &Option<_>| source.through_ruby && (owner.is_some() || source.library == Source::RUBY);
    let mut buffers: Vec<_> = sources.iter_mut().zip(owners).filter(|(it, owner)| may_be_buffer(it, owner)).collect();
    let sampled: f64 = buffers.iter().map(|(source, _)| source.bytes_per_cycle).sum();
    // The samples of the objects' own buffers are as uncertain as their overhead.
    let uncounted = (1.0 - (growth.buffers + growth.overhead) / sampled).max(0.0);
    buffers.iter_mut().for_each(|(source, _)| source.bytes_per_cycle *= uncounted);
    let enough = FOUND_SHARE * (growth.rate - growth.overhead);
    discount_garbage(sources, growth.garbage, enough);
    let found: f64 = sources.iter().map(|source| source.bytes_per_cycle).sum();
    if found < enough {
        return growth.rate - found;
    }
    sources.iter_mut().for_each(|source| source.bytes_per_cycle *= growth.rate / found);
    0.0
}

/// The samples also have the buffers of garbage, which come through Ruby whoever made the object. Where the other
/// calls are enough to explain the growth, those buffers must not get a share of it.
fn discount_garbage(sources: &mut [Source], garbage: f64, enough: f64) {
    let rate = |through_ruby| total(&sources.iter().filter(|it| it.through_ruby == through_ruby).collect::<Vec<_>>());
    if garbage > 0.0 && rate(false) >= enough {
        let kept = (1.0 - garbage / rate(true)).max(0.0);
        sources.iter_mut().filter(|it| it.through_ruby).for_each(|source| source.bytes_per_cycle *= kept);
    }
}

/// One group for each library. A smaller one that is called from the same line, as a gem's C code and the library
/// that it wraps are, joins the larger.
fn group(mut sources: Vec<&Source>) -> Vec<Vec<&Source>> {
    sources.sort_by(|a, b| b.bytes_per_cycle.total_cmp(&a.bytes_per_cycle));
    let mut groups: Vec<Vec<&Source>> = Vec::new();
    for source in sources {
        let place = |source: &Source| source.site.as_ref().map(|site| site.place());
        let same_line = groups.iter().position(|group| place(source).is_some() && place(group[0]) == place(source));
        match same_line.or_else(|| groups.iter().position(|group| group[0].library == source.library)) {
            Some(index) => groups[index].push(source),
            None => groups.push(vec![source]),
        }
    }
    groups
}

fn total(sources: &[&Source]) -> f64 {
    sources.iter().map(|source| source.bytes_per_cycle).sum()
}
