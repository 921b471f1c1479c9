use super::*;
use crate::native::{Memory, Parts};
use proptest::prelude::*;

#[derive(Default)]
struct File(Vec<u8>);

impl Sink for File {
    fn write(&mut self, offset: u64, bytes: &[u8]) {
        let (start, end) = (offset as usize, offset as usize + bytes.len());
        assert!(self.0.is_empty() || (start / 4096 == (end - 1) / 4096 && end <= self.0.len()), "it crosses a page");
        self.0.resize(self.0.len().max(end), 0);
        self.0[start..end].copy_from_slice(bytes);
    }
}

/// A process of 200 MB. Each flight runs on the thread that has its number.
struct Life {
    journal: Journal<File>,
    now: Pulse,
    touched: [u64; 4],
}

impl Life {
    fn new() -> Self {
        let now = Pulse { rss: 200 * MB, ..Pulse::default() };
        let process = Process { every: 600.0, ..Process::default() };
        Self { journal: Journal::new(File::default(), process, now), now, touched: [0; 4] }
    }

    fn begin(mut self, id: u64, name: &str) -> Self {
        let worker = Worker { thread: id as u32 % 4, touched: self.touched[id as usize % 4] };
        self.journal.begin(Flight { id, name: name.into(), age: self.now.age }, worker);
        self
    }

    fn end(mut self, id: u64) -> Self {
        self.journal.end(id);
        self
    }

    /// Over these seconds, the thread takes or gives back these MB.
    fn pass(self, seconds: f64, thread: usize, megabytes: i64) -> Self {
        self.fault(seconds, thread, megabytes, megabytes.max(0) as u64 * MB)
    }

    fn fault(mut self, seconds: f64, thread: usize, megabytes: i64, touched: u64) -> Self {
        self.touched[thread] += touched;
        let rss = self.now.rss.saturating_add_signed(megabytes * MB as i64);
        self.now = Pulse { age: self.now.age + seconds, rss, touched: self.touched.iter().sum(), ..self.now };
        self.journal.tick(self.now, |thread| Some(self.touched[thread as usize]));
        self
    }

    fn read(&self) -> Timeline {
        Timeline::parse(&self.journal.sink.0).unwrap()
    }

    fn causes(&self) -> Vec<Cause> {
        self.read().account(&Found::default()).causes
    }

    fn peak(&self) -> (String, u64, bool) {
        let [Cause::Peak(peak)] = &self.causes()[..] else { panic!("{:?}", self.causes()) };
        (peak.name.to_string(), peak.bytes / MB, peak.in_flight)
    }

    /// A job that takes these MB, and gives back those.
    fn job(self, id: u64, name: &str, takes: i64, gives: i64) -> Self {
        self.begin(id * 4, name).pass(1.0, 0, takes).end(id * 4).pass(9.0, 0, -gives)
    }

    /// Each cause's name and MB, and then what none explains. The captures span these seconds.
    fn account(&self, leaks: &[(u64, &str)], span: [f64; 2]) -> Vec<(String, u64)> {
        let leaks = leaks.iter().map(|&(size, job)| Leak { bytes: size * MB, jobs: vec![job.into()] }).collect();
        let account = self.read().account(&Found { leaks, times: span.into(), ..Found::default() });
        let name = |cause: &Cause| match cause {
            Cause::Peak(peak) => format!("{} x{}", peak.name, peak.runs),
            Cause::Leak { index, .. } => format!("leak {index}"),
            other => format!("{other:?}"),
        };
        let named = account.causes.iter().map(|cause| (name(cause), cause.bytes() / MB));
        named.chain([("rest".into(), account.unexplained / MB)]).collect()
    }
}

#[test]
fn a_long_life_keeps_its_size_its_ends_and_its_highest_point() {
    let (mut life, size) = (Life::new(), Life::new().journal.sink.0.len());
    for second in 1..=100_000 {
        life = life.pass(1.0, 0, [(777, 300), (778, -300)].iter().find(|it| it.0 == second).map_or(0, |it| it.1));
    }
    let ticks = life.read().ticks;
    assert_eq!((life.journal.sink.0.len(), ticks[0].age, ticks[ticks.len() - 1].age), (size, 0.0, 100_000.0));
    assert_eq!(ticks.iter().map(|tick| tick.high).max(), Some(500 * MB));
    assert!(ticks.windows(2).all(|pair| pair[1].age - pair[0].age < 1000.0));
}

#[test]
fn only_what_has_not_ended_is_in_flight() {
    let mut life = Life::new().begin(1, "a").begin(2, "(not yet routed)").end(1).pass(1.0, 0, 0).begin(3, "c");
    life.journal.rename(2, "b".into());
    assert_eq!(life.read().flights.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["b", "c"]);
}

#[test]
fn too_many_flights_are_counted_and_any_name_fits() {
    let life = (0..200).fold(Life::new(), |life, id| life.begin(id, &"\u{1}".repeat(200))).pass(1.0, 0, 0).read();
    assert_eq!((life.flights.len(), life.last().requests, life.damaged), (128, 200, 0));
}

#[test]
fn a_peak_is_the_flight_that_touched_the_memory() {
    let both = || Life::new().begin(1, "bystander").begin(2, "export").pass(0.1, 1, 2);
    assert_eq!(both().pass(0.1, 2, 300).peak(), ("export".into(), 300, true));
    let huge_pages = Life::new().begin(1, "bystander").begin(2, "export").fault(0.1, 2, 300, 600 << 10);
    assert_eq!(huge_pages.peak(), ("export".into(), 300, true));
}

#[test]
fn a_peak_that_is_over_counts_only_while_rss_stays_up() {
    let over = || Life::new().begin(1, "export").pass(0.1, 1, 300).end(1).pass(60.0, 0, 0);
    assert_eq!(over().peak(), ("export".into(), 300, false));
    assert_eq!(over().pass(1.0, 0, -300).causes(), [Cause::Level]);
    assert_eq!(Life::new().begin(1, "first").pass(1.0, 1, 40).end(1).causes(), [Cause::Unknown], "it loaded code");
}

#[test]
fn a_peak_has_the_line_that_was_seen_as_it_rose() {
    let mut life = Life::new().begin(1, "export").pass(0.1, 1, 300);
    assert_eq!([0.01, 1.0].map(|later| life.journal.rising(life.now.age + later)), [[(1, 1, false)], [(1, 1, true)]]);
    life.journal.locate(1, "export.rb:7", false);
    let life = life.pass(1.0, 2, 5);
    assert_eq!(life.journal.rising(life.now.age), [], "a neighbour's rise is not its own");
    let mut life = life.end(1).pass(60.0, 0, -305).begin(2, "export").pass(0.1, 2, 100);
    life.journal.locate(2, "export.rb:30", true);
    assert!(matches!(&life.causes()[..], [Cause::Peak(peak)] if peak.site.as_deref() == Some("export.rb:7")));
}

fn rows<const N: usize>(rows: [(&str, u64); N]) -> Vec<(String, u64)> {
    rows.map(|(name, size)| (name.into(), size)).into()
}

#[test]
fn causes_are_ranked_by_what_is_left_of_them() {
    let life = Life::new().pass(10.0, 0, 7).job(1, "gone", 900, 900).job(2, "digest", 250, 50).job(3, "mail", 30, 0);
    let account = life.job(4, "digest", 70, 0).account(&[(2, "hook")], [0.0, 50.0]);
    assert_eq!(account, rows([("digest x2", 270), ("mail x1", 30), ("leak 0", 2), ("rest", 5)]));
}

#[test]
fn a_job_that_first_frees_the_garbage_of_the_last_has_all_that_it_took() {
    let life = Life::new().job(1, "digest", 300, 0).begin(8, "digest").pass(1.0, 0, 200).pass(1.0, 0, -400);
    assert_eq!(life.pass(1.0, 0, 150).account(&[], [0.0, 1.0]), rows([("digest x2", 250), ("rest", 0)]));
}

#[test]
fn a_job_that_leaks_is_no_peak_as_well() {
    let life = (1..=10).fold(Life::new(), |life, id| life.job(id, "import", 30, 0));
    assert_eq!(life.account(&[(150, "import")], [20.0, 70.0]), rows([("leak 0", 300), ("rest", 0)]));
    let long = Life::new().begin(1, "job").pass(4000.0, 1, 240).pass(1000.0, 1, 60);
    assert_eq!(long.account(&[(240, "")], [0.0, 4000.0]), rows([("leak 0", 300), ("rest", 0)]));
}

#[test]
fn more_surges_than_there_are_lines_still_add_up() {
    let life = Life::new().job(100, "once", 25, 0);
    let life = (1..=40).fold(life, |life, id| life.job(id, "step", 30, 0).job(id + 50, "gone", 500, 500));
    assert_eq!(life.account(&[], [0.0, 1.0]), rows([("step x40", 1200), ("once x1", 25), ("rest", 0)]));
}

#[test]
fn a_peak_is_not_the_answer_to_a_far_larger_rise() {
    let life = Life::new().job(1, "export", 60, 0).pass(60.0, 0, 400);
    assert_eq!(life.account(&[], [0.0, 1.0]), rows([("export x1", 60), ("Unknown", 0), ("rest", 400)]));
}

#[test]
fn the_latest_surge_is_kept_however_many_were_larger() {
    let many =
        (1..40).fold(Life::new(), |it, id| it.begin(id * 4, "old").pass(1.0, 0, 500).end(id * 4).pass(9.0, 0, -500));
    assert_eq!(many.begin(1, "last").pass(0.1, 1, 100).peak(), ("last".into(), 100, true));
}

#[test]
fn the_allocator_is_a_cause_if_it_keeps_most_of_the_rise() {
    let found = |free| {
        let parts = Parts { allocator_free: free * MB, ..Parts::default() };
        Found { memory: Some(Memory { rss_bytes: 400 * MB, parts, ..Memory::default() }), ..Found::default() }
    };
    let grown = Life::new().pass(60.0, 0, 200).read();
    assert_eq!(grown.account(&found(150)).causes, [Cause::Allocator { bytes: 150 * MB, advice: Vec::new() }]);
    assert_eq!(grown.account(&found(50)).causes, [Cause::Unknown]);
}

#[test]
fn growth_without_a_verdict_is_unknown_unless_it_stopped_long_ago() {
    let warm = || Life::new().pass(60.0, 0, 30);
    assert_eq!(warm().pass(100.0, 0, 0).causes(), [Cause::Unknown]);
    assert_eq!(warm().pass(2000.0, 0, 0).causes(), [Cause::Level]);
    let found = Found { times: vec![1.0, 2.0], ..Found::default() };
    let twice = |life: Life| life.pass(2000.0, 0, 0).read().account(&found).causes;
    assert_eq!([twice(warm()), twice(warm().begin(1, "a").end(1))], [[Cause::Unknown], [Cause::Level]]);
    assert_eq!(warm().read().account(&Found { is_healthy: true, ..Found::default() }).causes, [Cause::Healthy]);
}

#[test]
fn work_is_counted_in_requests_where_there_are_enough() {
    let serve = |life: Life, count| (0..count).fold(life, |life, _| life.begin(1, "a").end(1)).pass(10.0, 0, 0);
    let done = |gaps: [u32; 3]| gaps.into_iter().fold(Life::new(), serve).read().work(&[5.0, 20.0, 40.0]);
    assert_eq!([done([100, 0, 30]), done([1, 1, 1])], [[50.0, 100.0, 130.0], [5.0, 20.0, 40.0]]);
}

#[test]
fn a_slow_and_steady_rise_is_not_level() {
    assert_eq!((0..10).fold(Life::new(), |life, _| life.pass(600.0, 0, 1)).causes(), [Cause::Unknown]);
}

#[test]
fn a_long_life_keeps_the_highest_pss_of_its_cluster() {
    let mut life = Life::new();
    for step in 0..4000 {
        life.now.pss = Some(if step == 77 { 1 << 47 } else { 500 * MB });
        life = life.pass(0.5, 0, 0);
    }
    let timeline = Timeline::parse(&life.journal.sink.0).unwrap();
    assert_eq!(timeline.ticks.iter().filter_map(|tick| tick.pss).max(), Some(1 << 47));
    assert_eq!(timeline.last().pss, Some(500 * MB));
}

#[test]
fn a_later_version_is_refused_by_name() {
    let error = Timeline::parse(br#"{"heapscope_timeline":{"version":4}}"#).unwrap_err();
    assert!(error.to_string().contains("version 4"));
}

proptest! {
    #[test]
    fn damage_loses_only_the_lines_that_it_hits(at in 2048..160_000_usize, byte in any::<u8>(), cut in any::<bool>()) {
        let life = (0..9).fold(Life::new().begin(1, "a"), |life, _| life.pass(1.0, 1, 30));
        let mut bytes = life.journal.sink.0.clone();
        let at = at % bytes.len();
        if cut { bytes.truncate(at) } else { bytes[at] = byte }
        match Timeline::parse(&bytes) {
            Ok(timeline) => prop_assert!(!timeline.account(&Found::default()).causes.is_empty() && (cut || timeline.ticks.len() >= 9)),
            Err(_) => prop_assert!(cut),
        }
    }
}
