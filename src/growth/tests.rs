use super::{History, Holder, Inspection, Profile, Rule, Unit};
use crate::Cancel;
use crate::heap::sketch::Sketch;
use crate::heap::{Heap, Lines, Made, NodeId, PathOptions, PathTree, RootKind, Site, SiteId, SourceId};

/// Builds the heap as it is after 0 to 8 cycles, and gives all holders, set aside or not.
fn hunt(build: impl Fn(&mut Sketch, u64)) -> Vec<Holder> {
    hunt_by(Rule::CYCLES, 9, build)
}

fn hunt_by(rule: Rule, samples: u64, build: impl Fn(&mut Sketch, u64)) -> Vec<Holder> {
    let heap = |cycle| {
        let mut sketch = Sketch::new();
        build(&mut sketch, cycle);
        sketch.heap()
    };
    hunt_in(rule, (0..samples).map(heap))
}

fn hunt_in(rule: Rule, heaps: impl Iterator<Item = Heap>) -> Vec<Holder> {
    let (mut history, cancel) = (History::default(), Cancel::default());
    let mut newest = None;
    for heap in heaps {
        let tree = PathTree::new(&heap, &PathOptions::default(), &cancel).unwrap();
        history.push(&Profile::new(&heap, &tree, &cancel).unwrap()).unwrap();
        newest = Some((heap, tree));
    }
    let (heap, tree) = newest.unwrap();
    let inspection = Inspection { heap: &heap, tree: &tree, sites: &[], site_ids: &[], sites_since: 0 };
    super::search(&history, rule, Some(&inspection), &cancel).unwrap().holders
}

fn leaks(build: impl Fn(&mut Sketch, u64)) -> Vec<String> {
    hunt(build).into_iter().filter(|holder| holder.reason.is_none()).map(|holder| holder.path).collect()
}

fn fill(sketch: &mut Sketch, collection: NodeId, class: &str, count: u64) -> Vec<NodeId> {
    (0..count).map(|_| sketch.child(collection, "[*]", class)).collect()
}

fn list(sketch: &mut Sketch, name: &str, class: &str, count: u64) -> Vec<NodeId> {
    let array = sketch.constant(name, "Array");
    fill(sketch, array, class, count)
}

#[test]
fn the_holder_is_the_topmost_growing_path_and_its_rate_covers_all_below() {
    let holders = hunt(|sketch, cycle| {
        for order in list(sketch, "ORDERS", "Order", cycle * 10) {
            let note = sketch.child(order, "@note", "String");
            sketch.set_bytes(note, 1000);
        }
    });
    let [holder] = &holders[..] else { panic!("{holders:?}") };
    assert_eq!((&*holder.path, &*holder.heaviest_path), ("ORDERS", "ORDERS[*].@note"));
    assert_eq!((holder.objects_per_cycle, holder.bytes_per_cycle), (20.0, 10_400.0));
    assert_eq!((holder.series[8], holder.unit), (80, Unit::Entries));
    assert_eq!(holder.retained_bytes, Sketch::SLOT + 80 * 1040);
    assert_eq!(holder.traits.growing_classes[0].name, "Order");
}

#[test]
fn a_fingerprint_is_fixed_for_good() {
    let holders = hunt(|sketch, cycle| {
        let array = sketch.add("Array");
        sketch.root(RootKind::Global, "a", array);
        fill(sketch, array, "Order", cycle);
    });
    assert_eq!(holders[0].fingerprint, "af63dc4c8601ec8c");
}

#[test]
fn objects_that_move_are_not_growth_even_beside_a_leak() {
    let found = leaks(|sketch, cycle| {
        list(sketch, "PENDING", "Job", 1000 - cycle * 100);
        list(sketch, "DONE", "Job", cycle * 100);
        list(sketch, "LOG", "Line", cycle * 100);
    });
    assert_eq!(found, ["LOG"]);
}

#[test]
fn a_swinging_buffer_of_the_same_class_does_not_hide_a_slow_leak() {
    let found = leaks(|sketch, cycle| {
        list(sketch, "BUFFER", "String", (cycle + 1) % 3 * 200);
        list(sketch, "NAMES", "String", cycle);
    });
    assert_eq!(found, ["NAMES"]);
}

#[test]
fn a_registry_and_its_index_are_one_holder() {
    let holders = hunt(|sketch, cycle| {
        let entries = list(sketch, "REGISTRY", "Entry", cycle * 10);
        let index = sketch.constant("BY_ID", "Hash");
        entries.into_iter().for_each(|entry| sketch.link(index, "[*]", entry));
    });
    let [holder] = &holders[..] else { panic!("{holders:?}") };
    assert_eq!((&*holder.path, &holder.other_paths[..]), ("REGISTRY", &["BY_ID".to_string()][..]));
    assert_eq!(holder.retained_bytes, 82 * Sketch::SLOT);
}

#[test]
fn two_leaks_that_share_one_object_are_two_holders() {
    let found = leaks(|sketch, cycle| {
        let user = sketch.add("User");
        sketch.set_bytes(user, 1_000_000);
        for (name, count) in [("VISITS", cycle * 20), ("SEARCHES", cycle * 10)] {
            list(sketch, name, "Entry", count).into_iter().for_each(|entry| sketch.link(entry, "@user", user));
        }
    });
    assert_eq!(found, ["VISITS", "SEARCHES"]);
}

#[test]
fn a_linked_list_is_held_by_its_head() {
    let found = leaks(|sketch, cycle| {
        (0..cycle * 10).fold(sketch.constant("CURRENT", "Span"), |span, _| sketch.child(span, "@parent", "Span"));
    });
    assert_eq!(found, ["CURRENT"]);
}

#[test]
fn an_owner_that_gains_variables_is_apart_from_its_own_growing_variable() {
    let found = leaks(|sketch, cycle| {
        let memo = sketch.constant("MEMO", "Memo");
        for serial in 0..cycle * 10 {
            sketch.child(memo, &format!("@report_{serial}"), "Report");
        }
        let log = sketch.child(memo, "@log", "Array");
        fill(sketch, log, "Line", cycle);
    });
    assert_eq!(found, ["MEMO", "MEMO.@log"]);
}

#[test]
fn a_leak_inside_a_slowing_cache_is_found() {
    let found = leaks(|sketch, cycle| {
        for tenant in list(sketch, "TENANTS", "Tenant", 64 - (64 >> cycle)) {
            let trail = sketch.child(tenant, "@trail", "Array");
            fill(sketch, trail, "Audit", cycle);
        }
    });
    assert_eq!(found, ["TENANTS[*].@trail"]);
}

#[test]
fn a_list_that_grows_by_itself_is_apart_from_the_growing_list_above_it() {
    let found = leaks(|sketch, cycle| {
        let root = list(sketch, "STEPS", "Step", 1 + cycle * 50)[0];
        let timings = sketch.child(root, "@timings", "Array");
        fill(sketch, timings, "Timing", cycle);
    });
    assert_eq!(found, ["STEPS", "STEPS[*].@timings"]);
}

#[test]
fn a_weak_map_follows_the_holder_of_its_keys() {
    let found = leaks(|sketch, cycle| {
        list(sketch, "JOBS", "Job", cycle * 10);
        let weak = sketch.constant("PRIORITIES", "ObjectSpace::WeakMap");
        sketch.set_length(weak, cycle * 10);
    });
    assert_eq!(found, ["JOBS"]);
}

#[test]
fn strings_that_gain_a_digit_as_they_are_replaced_are_no_buffer() {
    let found = leaks(|sketch, cycle| {
        for (index, key) in list(sketch, "RECENT", "String", 1000).into_iter().enumerate() {
            sketch.set_length(key, if (index as u64) < cycle * 100 { 10 } else { 9 });
        }
        let transcript = sketch.constant("TRANSCRIPT", "String");
        sketch.set_length(transcript, cycle * 10);
    });
    assert_eq!(found, ["TRANSCRIPT"]);
}

#[test]
fn harmless_growth_is_set_aside_with_its_reason() {
    let holders = hunt(|sketch, cycle| {
        let adapter = sketch.constant("ADAPTER", "ActiveJob::QueueAdapters::TestAdapter");
        let jobs = sketch.child(adapter, "@enqueued_jobs", "Array");
        fill(sketch, jobs, "Hash", cycle * 100);
        let ring = sketch.constant("RING", "Array");
        fill(sketch, ring, "Crumb", cycle * 10);
        sketch.set_length(ring, 5000);
    });
    let reasons: Vec<_> = holders.iter().map(|holder| holder.declared.or(holder.reason).unwrap().text).collect();
    assert!(matches!(reasons[..], [a, b] if a.contains("test adapter") && b.contains("fixed")), "{reasons:?}");
}

#[test]
fn inline_caches_are_not_retained_objects() {
    let holders = hunt(|sketch, cycle| {
        let code = sketch.child(Sketch::OBJECT, "<internal>", "(iseq)");
        (0..cycle).for_each(|_| _ = sketch.child(code, "<internal>", "(callcache)"));
    });
    assert_eq!(holders, []);
}

#[test]
fn a_profile_survives_json_and_a_damaged_one_is_refused() {
    let mut sketch = Sketch::new();
    list(&mut sketch, "ORDERS", "Order", 3);
    let (heap, cancel) = (sketch.heap(), Cancel::default());
    let profile =
        Profile::new(&heap, &PathTree::new(&heap, &PathOptions::default(), &cancel).unwrap(), &cancel).unwrap();
    let json = serde_json::to_string(&profile).unwrap();
    assert_eq!(Profile::from_json(&json).unwrap(), profile);
    assert!(Profile::from_json(&json.replace("\"parent\":1", "\"parent\":7")).is_err());
}

/// Each holder's path, and whether it is a leak.
fn watch(captures: u64, build: impl Fn(&mut Sketch, u64)) -> Vec<(String, bool)> {
    hunt_by(Rule::LIVE, captures, build).into_iter().map(|holder| (holder.path, holder.reason.is_none())).collect()
}

fn heavy_list(sketch: &mut Sketch, name: &str, count: u64) {
    list(sketch, name, name, count).into_iter().for_each(|entry| sketch.set_bytes(entry, 100_000));
}

#[test]
fn in_a_live_process_steady_growth_under_a_megabyte_is_no_leak_yet() {
    let found = watch(8, |sketch, capture| {
        heavy_list(sketch, "FAST", capture * 2);
        heavy_list(sketch, "SLOW", capture);
    });
    assert_eq!(found, [("FAST".into(), true), ("SLOW".into(), false)]);
}

#[test]
fn noise_raises_the_floor_for_uneven_growth_only() {
    let uneven =
        |sketch: &mut Sketch, capture| heavy_list(sketch, "UNEVEN", [0, 4, 8, 7, 12, 16, 16, 20][capture as usize]);
    assert_eq!(watch(8, uneven), [("UNEVEN".into(), true)]);
    let found = watch(8, |sketch, capture| {
        uneven(sketch, capture);
        heavy_list(sketch, "STEADY", capture * 2);
        heavy_list(sketch, "IN_FLIGHT", (capture + 1) % 2 * 50);
    });
    assert_eq!(found, [("STEADY".into(), true)]);
}

#[test]
fn a_leak_does_not_hide_the_noise_that_a_request_in_flight_lies_within() {
    let found = watch(5, |sketch, capture| {
        heavy_list(sketch, "LEAK", capture * 50);
        heavy_list(sketch, "ROWS_IN_FLIGHT", (capture + 1) % 2 * 30);
        heavy_list(sketch, "ENV_IN_FLIGHT", [0, 6, 5, 14, 20][capture as usize]);
    });
    assert_eq!(found, [("LEAK".into(), true)]);
}

#[test]
fn three_captures_find_a_threads_growing_list_but_not_its_passing_requests() {
    let found = watch(3, |sketch, capture| {
        let thread = sketch.add("Thread");
        sketch.root(RootKind::Thread, "Thread.main", thread);
        sketch.set_length(thread, 1);
        let kept = sketch.child(thread, ":kept", "Array");
        fill(sketch, kept, "Row", capture * 20_000);
        for _ in 0..capture {
            let view = sketch.child(thread, "<stack>", "View");
            sketch.set_bytes(view, 2_000_000);
        }
    });
    assert_eq!(found, [("Thread.main[:kept]".into(), true)]);
}

#[test]
fn a_dump_leads_to_the_module_and_then_each_class() {
    let found = watch(3, |sketch, capture| {
        let audit = sketch.add("Class");
        sketch.root(RootKind::Module, "Ops::Audit", audit);
        let entries = sketch.child(audit, "<unnamed>", "Hash");
        fill(sketch, entries, "Entry", capture * 20_000);
    });
    assert_eq!(found, [("Ops::Audit.<Hash>".into(), true)]);
}

#[test]
fn the_windows_of_all_captures_give_a_holder_its_lines_and_sources() {
    let holders = hunt_in(
        Rule::LIVE,
        (0..5).map(|capture| {
            let mut sketch = Sketch::new();
            let bystander = list(&mut sketch, "STEADY", "Order", 1)[0];
            let orders = list(&mut sketch, "ORDERS", "Order", 10 + capture * 10);
            orders.iter().for_each(|&order| sketch.set_bytes(order, 100_000));
            let made = |node, id, source, weight| Made { node, site: SiteId(id), source, weight };
            let objects = match capture {
                1 => vec![made(bystander, 0, Some(SourceId(0)), 9), made(orders[0], 0, Some(SourceId(0)), 1)],
                2 => vec![made(orders[0], 1, Some(SourceId(1)), 6), made(orders[1], 0, None, 1)],
                _ => Vec::new(),
            };
            let site = |line| Site { file: "app.rb".into(), line, method: "call".into(), allocated_in: None };
            let (sites, sources) = (vec![site(1), site(2)], vec!["Show".into(), "Import".into()]);
            sketch.heap().with_lines(Lines { sites, sources, objects, ..Lines::default() }).unwrap()
        }),
    );
    let [holder] = &holders[..] else { panic!("{holders:?}") };
    let sites: Vec<_> = holder.allocation_sites.iter().map(|it| (&*it.site, it.count, it.shallow_bytes)).collect();
    assert_eq!(sites, [("app.rb:2", 6, 600_000), ("app.rb:1", 2, 200_000)]);
    assert_eq!(holder.entry_site.as_deref(), Some("app.rb:2"));
    let sources: Vec<_> = holder.sources.iter().map(|it| (&*it.name, it.bytes)).collect();
    assert_eq!(sources, [("Import", 3_000_000), ("Show", 500_000)]);
}
