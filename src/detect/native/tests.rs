use crate::detect::tests::{Ignoring, line, run};
use crate::detect::{Counts, Diagnosis, Measured, Settings, suspected_rate};
use crate::heap::Site;
use crate::native::{Allocator, Call, Memory, Parts, Resources, Sampling, Source};

const KIB: i64 = 1 << 10;
const MIB: i64 = 1 << 20;

fn memory(in_use: &[i64]) -> Vec<Memory> {
    in_use.iter().map(|&bytes| Memory { native_in_use: Some(bytes), ..Memory::default() }).collect()
}

fn counts(memory: Vec<Memory>) -> Counts {
    Counts { memory: memory.clone(), ..run(memory.len(), 0, 0) }
}

fn source(library: &str, line: u32, kibibytes: f64) -> Source {
    let site = Some(Site { file: "app.rb".into(), line, method: "call".into(), allocated_in: None });
    Source {
        library: library.into(),
        through_ruby: library == Source::RUBY,
        site,
        call: None,
        bytes_per_cycle: kibibytes * 1024.0,
    }
}

fn diagnose(counts: Counts, sampling: Sampling) -> Diagnosis {
    let settings = Settings::default();
    let rule = settings.rule(counts.samples);
    Measured { rule, counts, holders: Some(Vec::new()), sampling }.diagnose(&settings, &Ignoring("libignored"))
}

fn codes(counts: Counts) -> Vec<&'static str> {
    diagnose(counts, Sampling::Off).findings.iter().map(|finding| finding.code).collect()
}

/// As captures of a worker, which force no GC.
fn diagnose_live(memory: Vec<Memory>, sampling: Sampling) -> Diagnosis {
    let counts = Counts { collected: false, reachable: true, ..counts(memory) };
    let settings = Settings { live: true, ..Settings::default() };
    let rule = settings.rule(counts.samples);
    Measured { rule, counts, holders: Some(Vec::new()), sampling }.diagnose(&settings, &Ignoring(""))
}

/// Each leak of a run that loses 100 KB a cycle, as "library site KB".
fn leaks(sources: Vec<Source>) -> Vec<String> {
    let leaks = diagnose(counts(memory(&line(9, 100 * KIB))), Sampling::Done(sources)).native_leaks;
    let row = |it: &super::NativeLeak| {
        format!("{} {} {:.0}", it.name(), it.site.as_deref().unwrap_or("-"), it.bytes_per_cycle / 1024.0)
    };
    leaks.iter().map(row).collect()
}

#[test]
fn what_the_vm_allocates_for_heapscopes_own_lines_is_no_leak() {
    let mut own = source(Source::RUBY, 1, 60.0);
    own.site.as_mut().unwrap().allocated_in = Some("heapscope/sampler.rb:5".into());
    assert_eq!(leaks(vec![own, source("libz", 2, 40.0)]), ["libz app.rb:2 40"]);
}

#[test]
fn the_advice_follows_the_library_and_the_end_of_its_call() {
    let advice = |library, raised| {
        let source = Source { call: Some(Call { method: "scan".into(), raised }), ..source(library, 3, 100.0) };
        let run = diagnose(counts(memory(&line(9, 100 * KIB))), Sampling::Done(vec![source]));
        run.findings[0].suggestions[0].clone()
    };
    assert!(advice("libz", false).starts_with("If what app.rb:3 makes has to be closed"));
    assert!(advice("libz", true).contains("upgrade libz or its gem, or report it. Until then, keep app.rb:3 from"));
    assert!(advice(Source::RUBY, false).starts_with("There is nothing to close, so try a newer Ruby"));
}

#[test]
fn the_allocators_count_is_judged_by_the_one_rule_above_a_floor() {
    assert_eq!(codes(counts(memory(&line(9, 40 * KIB)))), ["HS010"]);
    assert_eq!(codes(counts(memory(&line(9, 2 * KIB)))), [""; 0]);
    assert_eq!(codes(counts(memory(&[0, 0, 0, 0, 90 * MIB, 90 * MIB + 9, 90 * MIB + 20, 90 * MIB + 31]))), [""; 0]);
    assert_eq!(codes(counts(memory(&[0, 11 * MIB]))), ["HS010"]);
    assert_eq!(codes(counts(memory(&[0, 9 * MIB]))), [""; 0]);
}

#[test]
fn what_the_threads_caches_could_hold_is_a_leak_only_where_samples_show_a_library() {
    let threaded = || {
        let samples = memory(&line(9, 100 * KIB)).into_iter();
        counts(samples.map(|it| Memory { threads: 5, allocator: Allocator::Glibc, ..it }).collect())
    };
    let found = |sources| diagnose(threaded(), Sampling::Done(sources)).native_leaks.len();
    assert_eq!([vec![], vec![source(Source::RUBY, 1, 90.0)], vec![source("libz", 1, 90.0)]].map(found), [0, 0, 1]);
}

#[test]
fn a_jit_whose_code_does_not_show_may_keep_records_in_proportion_to_the_heap() {
    let found = |(jit, library, mebibytes): (u64, &str, i64)| {
        let parts = Parts { jit: jit << 20, ruby_objects: 80 << 20, ..Parts::default() };
        let samples = memory(&line(9, mebibytes * MIB)).into_iter().map(|it| Memory { parts, ..it }).collect();
        let sources = vec![source(library, 1, mebibytes as f64 * 1024.0)];
        diagnose(counts(samples), Sampling::Done(sources)).native_leaks.len()
    };
    let runs = [(256, Source::RUBY, 1), (256, Source::RUBY, 4), (256, "libz", 1), (8, Source::RUBY, 1)];
    assert_eq!(runs.map(found), [0, 1, 1, 1]);
}

#[test]
fn a_jit_that_counts_its_records_hides_no_leak() {
    let found = |counts_records: bool| {
        let samples = memory(&line(9, 200 * KIB)).into_iter().zip(line(9, 100 * KIB)).map(|(it, records)| {
            let records = records as u64 + 1;
            let parts = Parts { jit: 2 * records, ruby_objects: 80 << 20, ..Parts::default() };
            Memory { parts, jit_records: records * u64::from(counts_records), ..it }
        });
        diagnose(counts(samples.collect()), Sampling::Done(vec![source(Source::RUBY, 1, 200.0)])).native_leaks.len()
    };
    assert_eq!([true, false].map(found), [1, 0]);
}

#[test]
fn uneven_growth_is_doubt() {
    let series = [0, 900, 1800, 2600, 3300, 3600, 4000, 4200, 4550].map(|kibibytes| kibibytes * KIB);
    let diagnosis = diagnose(counts(memory(&series)), Sampling::Off);
    assert!(diagnosis.findings.is_empty() && diagnosis.doubts[0].starts_with("Native memory grew unevenly"));
}

#[test]
fn the_overhead_of_rubys_own_buffers_is_no_native_leak() {
    let mut memory = memory(&line(9, 20 * KIB));
    memory.iter_mut().zip(line(9, 100 * KIB)).for_each(|(it, bytes)| it.object_buffers = bytes as u64);
    assert_eq!(suspected_rate(&memory, 8), None);
    assert_eq!(codes(counts(memory)), [""; 0]);
}

#[test]
fn sampling_is_called_for_after_two_rises() {
    assert_eq!(suspected_rate(&memory(&[0, MIB]), 1), None);
    assert_eq!(suspected_rate(&memory(&[0, MIB, MIB + 100]), 2), None);
    assert_eq!(suspected_rate(&memory(&[0, MIB, MIB + 10_000]), 2), Some(10_000.0));
}

#[test]
fn the_samples_give_the_shares_and_the_allocator_the_rate() {
    assert_eq!(leaks(vec![source("libz", 1, 70.0)]), ["libz app.rb:1 100"]);
    assert_eq!(
        leaks(vec![source("libz", 1, 30.0), source("libpq", 2, 90.0)]),
        ["libpq app.rb:2 75", "libz app.rb:1 25"]
    );
    assert_eq!(leaks(vec![source("libz", 1, 97.0), source("libpq", 2, 3.0)]), ["libz app.rb:1 97"]);
}

#[test]
fn the_buffers_of_garbage_are_no_second_leak() {
    let found = |garbage: u64, sources| {
        let parts = Parts { ruby_objects: garbage << 20, ..Parts::default() };
        let samples = memory(&line(9, 10 * MIB)).into_iter().map(|it| Memory { parts, ..it }).collect();
        let run = diagnose_live(samples, Sampling::Done(sources));
        run.native_leaks.iter().map(|leak| leak.name().to_owned()).collect::<Vec<_>>()
    };
    let both = || vec![source("libz", 1, 9000.0), source(Source::RUBY, 2, 3000.0)];
    assert_eq!(found(40, both()), ["libz"]);
    assert_eq!(found(0, both()), ["libz", "ruby"]);
    let rows = Source { through_ruby: true, ..source("pg_ext", 2, 3000.0) };
    assert_eq!(found(40, vec![source("libz", 1, 9000.0), rows]), ["libz"]);
    assert_eq!(found(200, vec![source(Source::RUBY, 2, 10_000.0)]), ["ruby"]);
}

#[test]
fn garbage_explains_only_the_growth_that_comes_and_goes_with_it() {
    let leaks_and_doubts = |mebibytes: [i64; 6]| {
        let samples = memory(&mebibytes.map(|it| it * MIB)).into_iter().zip([10, 14, 18, 22, 17, 26]);
        let samples = samples.map(|(it, thousands)| Memory { c_objects: thousands * 1000, ..it }).collect();
        let run = diagnose_live(samples, Sampling::Off);
        (run.native_leaks.len(), run.doubts.iter().any(|doubt| doubt.contains("along with garbage")))
    };
    assert_eq!(leaks_and_doubts([0, 8, 16, 24, 32, 40]), (1, false));
    assert_eq!(leaks_and_doubts([0, 8, 16, 24, 14, 32]), (0, true));
}

#[test]
fn memory_in_no_part_must_outgrow_the_swing_of_a_workers_garbage() {
    let found = |mebibytes: u64| {
        let samples = memory(&[0; 6]).into_iter().zip([100, 145, 130, 135, 110, 140]).zip(0..);
        let samples = samples.map(|((it, objects), index)| {
            let parts = Parts { ruby_objects: objects << 20, other: (index * mebibytes) << 20, ..Parts::default() };
            Memory { parts, ..it }
        });
        diagnose_live(samples.collect(), Sampling::Off).native_leaks.len()
    };
    assert_eq!([5, 20].map(found), [0, 1]);
}

#[test]
fn one_library_or_one_line_is_one_leak() {
    let sources = vec![source("libpq", 1, 50.0), source("libpq", 2, 30.0), source("pg_ext", 1, 20.0)];
    assert_eq!(leaks(sources), ["libpq app.rb:1 100"]);
}

#[test]
fn what_the_samples_missed_keeps_its_rate() {
    assert_eq!(leaks(Vec::new()), ["Native memory - 100"]);
    assert_eq!(leaks(vec![source("libz", 1, 20.0)]), ["Native memory - 80", "libz app.rb:1 20"]);
}

#[test]
fn an_ignored_library_is_no_leak() {
    assert_eq!(leaks(vec![source("libignored", 1, 60.0), source("libz", 2, 40.0)]), ["libz app.rb:2 40"]);
}

#[test]
fn rss_that_grows_in_free_memory_is_the_allocators() {
    let sample = |bytes: i64| Memory {
        rss_bytes: bytes as u64,
        allocator: Allocator::Glibc,
        parts: Parts { allocator_free: bytes as u64, ..Parts::default() },
        native_in_use: Some(0),
        ..Memory::default()
    };
    let rss = line(9, 4 * MIB);
    assert_eq!(codes(Counts { rss: rss.clone(), ..counts(rss.into_iter().map(sample).collect()) }), ["HS011"]);
}

#[test]
fn each_kind_of_resource_is_judged_by_itself() {
    let resources = (0..9).map(|cycle| Resources { sockets: cycle, files: cycle.min(3), ..Resources::default() });
    let findings = diagnose(Counts { resources: resources.collect(), ..run(9, 0, 0) }, Sampling::Off).findings;
    let found: Vec<_> = findings.iter().map(|it| (it.code, &*it.facts[0])).collect();
    assert_eq!(found, [("HS012", "0 → 8 open sockets")]);
}
