use super::code::Severity;
use super::{ClassSeries, Counts, Diagnosis, Measured, Program, Settings};
use crate::growth::Holder;
use crate::native::Sampling;
use crate::words;

const MIB: i64 = 1 << 20;

pub(super) fn line(samples: usize, step: i64) -> Vec<i64> {
    (0..samples as i64).map(|index| 100_000 + index * step).collect()
}

/// Each cycle allocates some objects and keeps some Orders.
pub(super) fn run(samples: usize, allocated: i64, kept: i64) -> Counts {
    let orders = ClassSeries { name: "Order".into(), counts: line(samples, kept), bytes: line(samples, kept * 40) };
    Counts {
        samples,
        objects: line(samples, kept),
        bytes: line(samples, kept * 40),
        allocated: line(samples, allocated),
        classes: vec![orders],
        complete: true,
        collected: true,
        ..Counts::default()
    }
}

/// It ignores one class, and knows nothing of the program.
pub(super) struct Ignoring(pub &'static str);

impl Program for Ignoring {
    fn ignores(&self, name: &str) -> bool {
        name == self.0
    }
    fn is_noise(&self, _: &str) -> bool {
        false
    }
    fn readings(&self, _: &crate::growth::Place, _: &[&str]) -> Vec<crate::heap::Reading> {
        Vec::new()
    }
    fn is_own(&self, site: &str) -> bool {
        site.starts_with("heapscope/")
    }
    fn is_in_fixture(&self) -> bool {
        false
    }
    fn library_of(&self, _: &str) -> Option<String> {
        None
    }
    fn shorten(&self, site: &str) -> String {
        site.into()
    }
}

fn diagnose_with(counts: Counts, holders: Option<Vec<Holder>>, ignored: &'static str) -> Diagnosis {
    let settings = Settings::default();
    let rule = settings.rule(counts.samples);
    Measured { rule, counts, holders, sampling: Sampling::Off }.diagnose(&settings, &Ignoring(ignored))
}

fn diagnose(counts: Counts) -> Diagnosis {
    diagnose_with(counts, None, "")
}

fn codes(counts: Counts) -> Vec<&'static str> {
    diagnose(counts).findings.iter().map(|finding| finding.code).collect()
}

#[test]
fn one_diff_has_its_thresholds() {
    assert_eq!(codes(run(2, 1000, 99)), [""; 0]);
    assert_eq!(codes(run(2, 1000, 100)), ["HS001"]);
    assert_eq!(codes(run(2, 1000, 900)), ["HS001"]);
    assert_eq!(codes(run(2, 2000, 400)), ["HS001"]);
    assert_eq!(codes(run(2, 2000, 401)), ["HS001", "HS002"]);
    assert_eq!(codes(run(2, 50_000, 0)), [""; 0]);
    assert_eq!(codes(run(2, 50_001, 0)), ["HS009"]);
}

#[test]
fn counts_that_include_garbage_give_only_low_findings() {
    let findings = diagnose(Counts { collected: false, ..run(2, 2000, 2000) }).findings;
    assert_eq!(findings.iter().map(|finding| finding.severity).collect::<Vec<_>>(), [Severity::Low; 2]);
}

#[test]
fn over_cycles_the_trend_decides() {
    assert_eq!(codes(run(6, 1000, 5)), ["HS001"]);
    assert_eq!(codes(run(6, 1000, 500)), ["HS001", "HS002", "HS007"]);
    let mut step = run(6, 1000, 0);
    step.objects = vec![0, 0, 9000, 9000, 9000, 9000];
    step.classes[0].counts = step.objects.clone();
    assert_eq!(codes(step), [""; 0]);
}

#[test]
fn growth_that_no_holder_has_is_no_finding() {
    assert!(diagnose_with(run(6, 1000, 500), Some(vec![]), "").findings.is_empty());
}

#[test]
fn an_ignored_class_is_counted_but_is_no_finding() {
    let diagnosis = diagnose_with(run(6, 1000, 500), None, "Order");
    assert_eq!(diagnosis.class_series[0].delta, 2500);
    assert!(diagnosis.findings.is_empty() && diagnosis.persistent.is_empty());
}

#[test]
fn without_the_allocators_counts_rss_must_rise_steadily_and_beyond_the_heap() {
    assert_eq!(codes(Counts { rss: line(5, 2 * MIB), ..run(5, 0, 0) }), ["HS010"]);
    assert_eq!(codes(Counts { rss: vec![0, 0, 90 * MIB, 91 * MIB, 91 * MIB], ..run(5, 0, 0) }), [""; 0]);
    assert_eq!(codes(Counts { rss: line(5, 2 * MIB), bytes: line(5, MIB), ..run(5, 0, 0) }), [""; 0]);
    assert_eq!(codes(Counts { rss: line(2, 11 * MIB), ..run(2, 0, 0) }), ["HS010"]);
    assert_eq!(codes(Counts { rss: line(2, 10 * MIB), ..run(2, 0, 0) }), [""; 0]);
}

#[test]
fn figures_and_patterns_read_as_people_write_them() {
    assert_eq!([0.5, 1.0, 1_234_567.0, -1200.0].map(words::count), ["0.5", "1", "1,234,567", "-1,200"]);
    assert_eq!([512.0, 8600.0, 756_736.0].map(words::bytes), ["512 B", "8.4 KB", "739 KB"]);
    assert_eq!(words::pattern("LOG"), r"/^LOG\b/");
    assert_eq!(words::pattern("Thread \"it's\""), r#"/Thread "it\x27s"/"#);
    assert_eq!(words::pattern("$log[*].@a"), r"/\$log\[\*\]\.@a/");
}

#[test]
fn a_regression_passes_both_the_threshold_and_the_floor() {
    let regressed = |before, now| super::regression(before, now, 0.0, 0.0, 0.5).is_some();
    assert_eq!([regressed(0.0, 3.0), regressed(0.0, 5000.0)], [false, true]);
    assert_eq!([regressed(1000.0, 1500.0), regressed(1000.0, 1501.0)], [false, true]);
    assert!(super::regression(0.0, 1.0, 0.0, 200_000.0, 0.5).is_some());
}
