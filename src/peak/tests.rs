use super::*;
use crate::heap::sketch::Sketch;
use crate::heap::{NodeId, RootKind};
use crate::native::{Block, Caller, LoadId, Swept};
use crate::site::SiteId;

const MB: u64 = 1 << 20;

fn block(serial: u64, site: u32, weight: u64) -> Block {
    Block {
        weight,
        caller: Caller { site: Some(SiteId(site)), ..Caller::default() },
        serial,
        class: None,
        swept: None,
        load: None,
    }
}

fn with_thread() -> (Sketch, NodeId) {
    let mut sketch = Sketch::new();
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    (sketch, thread)
}

fn rows(account: &Account) -> Vec<(&str, u64)> {
    account.holders.iter().map(|holder| (holder.path.as_str(), holder.bytes)).collect()
}

#[test]
fn the_outer_variable_holds_what_an_inner_one_is_nearer_to() {
    let (mut sketch, thread) = with_thread();
    let document = sketch.child(thread, "document", "Document");
    let pages = sketch.child(document, "@pages", "Array");
    let page = sketch.child(pages, "[*]", "Page");
    let text = sketch.child(page, "@text", "String");
    sketch.link(thread, "page", page);
    let blocks = [block(1, 0, 900)];
    let sighting = Sighting::new(900, &sketch.heap(), vec![(blocks[0], Fate::Held(text))]).unwrap();
    assert_eq!(
        rows(&account(&blocks, &[], Some(&sighting), None).unwrap()),
        [("Thread.main.<stack>.document.@pages", 900)]
    );
}

#[test]
fn a_block_that_no_walk_saw_goes_by_its_line_or_else_by_its_end() {
    let mut sketch = Sketch::new();
    let list = sketch.constant("ROWS", "Array");
    let swept = Block { swept: Some(Swept::Hash), ..block(3, 1, 30) };
    let blocks = [block(1, 0, 900), block(2, 0, 50), swept, block(4, 2, 20)];
    let sighting = Sighting::new(900, &sketch.heap(), vec![(blocks[0], Fate::Held(list))]).unwrap();
    let account = account(&blocks, &[], Some(&sighting), None).unwrap();
    assert_eq!(rows(&account), [("ROWS", 950), ("(too brief to see)", 20)]);
    let garbage: Vec<_> =
        account.lines.iter().filter(|it| it.is_garbage).map(|it| (&*it.class_name, it.bytes)).collect();
    assert_eq!(garbage, [("Hash", 30)]);
}

#[test]
fn dear_walks_wait_for_the_programs_own_frees_and_cheap_ones_follow_the_rise() {
    for (objects, expected) in [(3_000_000, Step::WalkLate), (10_000, Step::Walk)] {
        let (mut schedule, mut walks, mut peak) = (Schedule::default(), Vec::new(), 0);
        for level in (1..=500).chain([100]).map(|it| it * MB) {
            peak = level.max(peak);
            let now = Moment { seconds: 2.0, objects, ..Moment::default() };
            let step = schedule.changed(level, peak, false).then(|| schedule.step(now)).flatten();
            if let Some(step @ (Step::Walk | Step::WalkLate)) = step {
                schedule.walked(peak, objects, objects as f64 * 100e-9);
                walks.push((step, peak));
            }
        }
        assert!(walks.iter().all(|&(step, _)| step == expected), "{walks:?}");
        assert!(walks.last().is_some_and(|&(_, level)| level >= 450 * MB), "{walks:?}");
    }
}

#[test]
fn a_dear_walk_waits_through_a_gc_but_not_for_a_lasting_variable_to_be_collected() {
    let (mut schedule, now) = (Schedule::default(), Moment { seconds: 1.0, objects: 3_000_000, ..Moment::default() });
    assert!(schedule.changed(400 * MB, 400 * MB, false) && schedule.changed(300 * MB, 400 * MB, true));
    assert_eq!(schedule.step(now), Some(Step::Note));
    assert!(schedule.is_urgent(10 * MB) && !schedule.is_urgent(390 * MB));
    assert_eq!(schedule.step(Moment { is_end: true, ..now }), Some(Step::WalkLate));
}

#[test]
fn a_program_is_walked_at_each_tripling_however_dear() {
    let (mut schedule, mut walks) = (Schedule::for_program(), Vec::new());
    for level in (1..=500).map(|it| it * MB) {
        let now = Moment { seconds: 0.1, objects: level / 100, ..Moment::default() };
        if schedule.changed(level, level, false) && schedule.step(now) == Some(Step::Walk) {
            schedule.walked(level, now.objects, 1.0);
            walks.push(level / MB);
        }
    }
    assert_eq!(walks.len(), 4, "{walks:?}");
    assert!(walks.windows(2).all(|pair| (3 * pair[0]..4 * pair[0]).contains(&pair[1])), "{walks:?}");
}

#[test]
fn a_walk_does_not_serve_for_a_later_peak_of_the_same_size_from_other_lines() {
    let mut sketch = Sketch::new();
    let seen = vec![(block(1, 0, 100 * MB), Fate::Held(sketch.constant("ROWS", "Array")))];
    let sighting = Sighting::new(100 * MB, &sketch.heap(), seen).unwrap();
    for (site, expected) in [(0, Step::Note), (1, Step::WalkLate)] {
        let mut schedule = Schedule::default();
        schedule.walked(100 * MB, 1000, 0.001);
        schedule.changed(102 * MB, 102 * MB, false);
        assert!(schedule.leans_on_walk());
        schedule.missed(sighting.misses(&[block(2, 0, 50 * MB), block(3, site, 52 * MB)]));
        assert_eq!(schedule.step(Moment { is_end: true, ..Moment::default() }), Some(expected));
    }
}

#[test]
fn a_walk_after_a_gc_gives_way_to_one_that_saw_the_same_line_held() {
    let mut sketch = Sketch::new();
    let (rows, garbage) = (Fate::Held(sketch.constant("ROWS", "Array")), || Fate::Garbage("String".into()));
    let stale = sketch.add("Array");
    sketch.root(RootKind::CallerStack, "machine_context", stale);
    let heap = sketch.heap();
    let early = Sighting::new(10, &heap, vec![(block(1, 0, 10), rows)]).unwrap();
    for (site, is_blind, expected) in [(0, true, true), (1, true, false), (0, false, false)] {
        let blocks = vec![(block(1, 0, 10), garbage()), (block(2, site, 90), garbage())];
        let mut late = Sighting::new(100, &heap, blocks).unwrap();
        late.is_blind = is_blind;
        assert_eq!(early.outlasts(&late), expected);
    }
    let mut late = Sighting::new(100, &heap, vec![(block(2, 0, 100), Fate::Held(stale))]).unwrap();
    late.is_blind = true;
    assert!(early.outlasts(&late));
}

#[test]
fn only_a_holder_with_blocks_of_every_age_grew_steadily_and_loading_is_apart() {
    let mut sketch = Sketch::new();
    let [log, table, queue, code] = ["LOG", "TABLE", "QUEUE", "CODE"].map(|name| sketch.constant(name, "Array"));
    let ages = [(log, 1..100, Some(0)), (table, 1..30, None), (queue, 70..100, None), (code, 1..100, Some(1))];
    let mut seen = Vec::new();
    for (site, (node, times, load)) in (0..).zip(ages) {
        let made = |time: u64| Block { load: load.map(LoadId), ..block(time * 4 + u64::from(site), site, MB) };
        seen.extend(times.map(|time| (made(time), Fate::Held(node))));
    }
    let left: Vec<_> = seen.iter().map(|it| it.0).collect();
    let spans = Spans::new(&(0..100).map(|time| time * 4 + 3).collect::<Vec<_>>());
    let ending = Ending { left: left.clone(), spans, running: vec![LoadId(0)] };
    let account = account(&left, &[], Some(&Sighting::new(0, &sketch.heap(), seen).unwrap()), Some(&ending)).unwrap();
    let grown: Vec<_> =
        account.growth.iter().map(|it| (&*it.path, it.series[5] / MB, it.series[10] / MB, it.site)).collect();
    assert_eq!(grown, [("LOG", 49, 99, Some(SiteId(0)))]);
    assert_eq!(account.loads, [(LoadId(1), 99 * MB)].into_iter().collect());
}
