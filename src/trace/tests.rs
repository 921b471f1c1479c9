use super::gate::Standing;
use super::{
    Cause, Causes, Histogram, OTHER, Policy, Recording, Request, Span, Totals, TraceThrottle, Used, route_key,
};

fn used(nanos: u64, allocations: u64) -> Used {
    Used { nanos, allocations, bytes: 0 }
}

fn request(build: impl FnOnce(&mut Recording) -> u64) -> Request {
    let mut recording = Recording::default();
    let allocations = build(&mut recording);
    Request {
        nanos: 2_000_000,
        gc_nanos: 500_000,
        spans: Some(recording.finish(used(2_000_000, allocations))),
        counted: true,
        ..Request::default()
    }
}

/// 5 allocations of its own, and a view with 10 of its own and three queries of 20.
fn page() -> Request {
    request(|trace| {
        trace.enter("view", 1, used(0, 5));
        trace.sample("erb.rb:1", Some("index.erb:3"), "String", (30, 0));
        trace.sample("index.erb:4", None, "Array", (10, 0));
        for query in 0..3 {
            trace.enter("sql", 2, used(0, 15 + query * 20));
            trace.leave(2, used(1000, 35 + query * 20));
        }
        trace.leave(1, used(1_000_000, 75));
        75
    })
}

fn totals_of(requests: impl IntoIterator<Item = (String, Request)>) -> Totals {
    let mut totals = Totals::default();
    requests.into_iter().for_each(|(name, request)| totals.record(&name, &request, false, 100.0));
    totals
}

fn count(span: &Span) -> (usize, usize) {
    span.children.iter().map(count).fold((1, span.lines.len()), |sum, it| (sum.0 + it.0, sum.1 + it.1))
}

#[test]
fn repeated_siblings_fold_and_samples_scale_to_the_exact_count() {
    let untraced = Request { spans: None, counted: false, ..page() };
    let totals = totals_of([page(), page(), untraced].map(|request| ("posts".into(), request)));
    let settled = totals.settled();
    let summary = settled.summary();
    let (endpoint, view) = (&summary.endpoints[0], &summary.endpoints[0].root.children[0]);
    assert_eq!((endpoint.requests, endpoint.traced_requests, endpoint.total_allocations), (3, 2, 225.0));
    assert_eq!((view.allocations, view.self_allocations, view.duration_ms), (Some(70.0), Some(10.0), 1.0));
    assert_eq!((view.children[0].calls, view.children[0].allocations), (3.0, Some(60.0)));
    assert_eq!((endpoint.sites[0].site, endpoint.sites[0].app_sites["index.erb:3"]), ("erb.rb:1", 7.5));
}

#[test]
fn leaving_a_span_closes_those_left_open_inside_it() {
    let request = request(|trace| {
        trace.enter("outer", 1, used(0, 0));
        trace.enter("forgotten", 2, used(0, 3));
        trace.leave(1, used(0, 10));
        trace.leave(2, used(0, 50));
        50
    });
    let outer = &request.spans.unwrap().children[0];
    assert_eq!((outer.allocations, outer.children[0].allocations), (10, 7));
}

#[test]
fn merging_gives_what_recording_in_one_place_does_and_survives_json() {
    let pages = |count| totals_of((0..count).map(|index| (format!("page {}", index % 2), page())));
    let mut merged = Totals::from_json(&pages(4).to_json().unwrap()).unwrap();
    merged.merge(&pages(6));
    assert_eq!(merged.to_json().unwrap(), pages(10).to_json().unwrap());
}

#[test]
fn files_give_each_span_the_lines_that_it_had() {
    let (mut random, mut all, mut read) = (fastrand::Rng::with_seed(1), Totals::default(), Totals::default());
    for file in 0..20 {
        let mut window = Totals::default();
        for _ in 0..1 + file % 4 * 3 {
            let request = request(|trace| {
                for token in 0..random.u64(..12) {
                    (0..random.u8(..120)).for_each(|_| {
                        let app_site = random.bool().then(|| format!("app \"{}\"", random.u8(..2)));
                        let amounts = (random.u64(1..999), random.u64(..1 + file % 2 * 999));
                        trace.sample(
                            &format!("a.rb:{}", random.u8(..15)),
                            app_site.as_deref(),
                            ["A", "B"][random.usize(..2)],
                            amounts,
                        );
                    });
                    trace.leave(token.saturating_sub(random.u64(..4)), used(0, 0));
                    trace.enter(["sql", "view"][random.usize(..2)], token, used(0, 0));
                }
                0
            });
            let (name, is_first) = (random.u8(..30).to_string(), random.bool());
            [&mut all, &mut window].into_iter().for_each(|totals| totals.record(&name, &request, is_first, 100.0));
        }
        let alone = Totals::from_json(&window.to_json().unwrap()).unwrap();
        assert!(alone.endpoints().eq(window.endpoints()));
        read.merge(&alone);
    }
    assert!(read.endpoints().eq(all.endpoints()));
}

#[test]
fn a_line_that_is_light_in_each_of_many_files_keeps_its_whole_weight() {
    let folder = std::env::temp_dir().join(format!("heapscope-lines-{}", std::process::id()));
    std::fs::create_dir(&folder).unwrap();
    let write = |file: u64| {
        let request = request(|trace| {
            (0..3900).for_each(|line| trace.sample(&format!("rare.rb:{file}{line:04}"), None, "String", (2, 0)));
            trace.sample("steady.rb:1", None, "String", (1, 0));
            7801
        });
        let path = folder.join(file.to_string());
        std::fs::write(&path, totals_of([("posts".into(), request)]).to_json().unwrap()).unwrap();
        path
    };
    // More lines and names than one pool holds.
    let paths: Vec<_> = (0..20).map(write).collect();
    let (totals, _) = Totals::of_files(&paths, (0.0, 200.0), &crate::Cancel::default()).unwrap();
    std::fs::remove_dir_all(&folder).unwrap();
    let lines = &totals.endpoints().next().unwrap().1.spans.lines;
    assert!(lines.len() <= 4001 && lines.is_sorted_by_key(|line| &line.site));
    assert_eq!(lines.iter().map(|line| line.weight).sum::<u64>(), 20 * 7801);
    assert_eq!(lines.iter().find(|line| &*line.site == "steady.rb:1").map(|line| line.weight), Some(20));
}

#[test]
fn a_bad_file_says_what_is_wrong() {
    let json = totals_of([("posts".into(), page())]).to_json().unwrap();
    let error = |text: &str| Totals::from_json(text).unwrap_err().to_string();
    assert!(error(&json[..json.len() / 2]).contains("cut off"));
    assert!(error(&json.replace("\"version\":1", "\"version\":2")).contains("format 2"));
    assert!(error(&json.replace("\"calls\":1", "\"calls\":\"1\"")).contains("damaged"));
    for (column, damaged) in [
        ("counts", "0 2"),
        ("counts", "0 3 0"),
        ("sites", "1 7"),
        ("classes", "0 5"),
        ("weights", "30"),
        ("bytes", "1"),
    ] {
        let mut file: serde_json::Value = serde_json::from_str(&json).unwrap();
        file["lines"][column] = damaged.into();
        assert!(error(&file.to_string()).contains("do not fit"), "{column}: {damaged}");
    }
    assert!(error("{}").contains("not a file of traces"));
}

#[test]
fn endless_names_overflow_into_other_and_nothing_is_lost() {
    let totals = totals_of((0..6000_u64).map(|index| {
        let request = request(|trace| {
            for part in 0..10 {
                trace.enter(&format!("span {index} {part}"), 1, used(0, part * 10));
                trace.sample(&format!("eval {index}:{part}"), None, "String", (10, 0));
                trace.leave(1, used(0, part * 10 + 10));
            }
            100
        });
        (format!("endpoint {}", index / 4), request)
    }));
    let (spans, lines) = totals.endpoints().map(|(_, it)| count(&it.spans)).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    assert!(totals.endpoints().count() == 1001 && spans < 33_000 && lines < 63_000, "{spans} spans, {lines} lines");
    let settled = totals.settled();
    let summary = settled.summary();
    assert_eq!((summary.endpoints[0].name, summary.endpoints[0].requests), (OTHER, 2000));
    let estimated: f64 =
        summary.endpoints.iter().flat_map(|it| it.sites.iter().map(|s| s.allocations * it.requests as f64)).sum();
    assert!((estimated - 600_000.0).abs() < 1.0, "{estimated}");
}

#[test]
fn the_deepest_recursion_still_saves_and_loads() {
    let deep = request(|trace| {
        (0..1000).for_each(|depth| trace.enter("again", depth, used(0, depth)));
        1000
    });
    let json = totals_of([("deep".into(), deep)]).to_json().unwrap();
    assert_eq!(
        Totals::from_json(&json).unwrap().settled().summary().endpoints[0].root.children[0].allocations,
        Some(1000.0)
    );
}

#[test]
fn quantiles_are_near_those_of_the_sorted_values() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut values: Vec<_> = (0..10_000).map(|_| random.u64(1..1000).pow(3)).collect();
    let mut histogram = Histogram::default();
    values.iter().for_each(|&value| histogram.record(value));
    values.sort_unstable();
    let stats = histogram.stats(1.0).unwrap();
    for (found, exact) in [(stats.p50, values[4999]), (stats.p95, values[9499]), (stats.max, values[9999])] {
        assert!((found / exact as f64 - 1.0).abs() < 0.016, "{found} for {exact}");
    }
}

#[test]
fn the_budget_holds_and_a_rare_route_gets_its_share() {
    let (mut throttle, mut cpu, mut spent, mut traced) = (TraceThrottle::new(1), 0, 0_u64, [0, 0]);
    for index in 0..200_000_u64 {
        let route = u64::from(index % 1000 == 999);
        if throttle.admit(route, route, Policy::Overhead(0.01), || cpu) {
            throttle.charge(1_000_000);
            (spent, traced[route as usize]) = (spent + 1_000_000, traced[route as usize] + 1);
        }
        cpu += 10_000_000;
    }
    assert!((0.004..0.01).contains(&(spent as f64 / cpu as f64)));
    assert!(traced[1] >= 190 && traced[0] > 8000, "{traced:?}");
}

#[test]
fn samples_fall_evenly_on_every_step_of_a_loop() {
    let (mut throttle, mut position, mut weights) = (TraceThrottle::new(1), 0, [0; 8]);
    let mut stride = throttle.stride(0, 1);
    while position < 80_000_000 {
        position += std::mem::take(&mut stride.left) + 1;
        weights[position % 8] += throttle.sample(0, 1, &mut stride);
    }
    assert!(weights.iter().all(|weight| (9_500_000..10_500_000).contains(weight)), "{weights:?}");
}

#[test]
fn a_path_keeps_its_key_whatever_its_ids() {
    assert_eq!(route_key(b"/posts/1/edit"), route_key(b"/posts/9f3a/edit"));
    assert_ne!(route_key(b"/posts/1/edit"), route_key(b"/posts/1"));
    assert_ne!(route_key(b"V1::PostsController#index"), route_key(b"V1::PostsController#show"));
}

#[test]
fn a_route_that_raised_rss_is_traced_until_a_request_like_it_shows() {
    let (mut throttle, rare) = (TraceThrottle::new(1), Policy::Rate(1e-12));
    let weighed = |bytes| Request {
        spans: Some(Span { bytes, ..Span::default() }),
        weighed: true,
        is_chosen: true,
        ..Request::default()
    };
    throttle.review(7, &Request { rss_growth: 300 << 20, ..Request::default() });
    assert!(
        !throttle.admit(8, 8, rare, || 0)
            && !throttle.admit(7, 7, Policy::Rate(0.0), || 0)
            && throttle.admit(7, 7, rare, || 0)
    );
    throttle.review(7, &weighed(1 << 20));
    assert!(throttle.admit(7, 7, rare, || 0));
    throttle.review(7, &weighed(290 << 20));
    assert!(!throttle.admit(7, 7, rare, || 0));
}

/// Forty endpoints whose requests vary widely, with a rare heavy path. Each runs `queries` queries or a few more.
fn deploy(seed: u64, requests: u64, queries: u64) -> Totals {
    let mut random = fastrand::Rng::with_seed(seed);
    totals_of((0..40 * requests).map(|index| {
        let request = request(|trace| {
            let mut made = 20_000 + random.u64(..1 + index % 40 * 1000);
            let (queries, exports) = (queries + random.u64(..3), u64::from(random.u64(..4) == 0));
            for (name, objects) in (0..queries).map(|_| ("sql", 60)).chain((0..exports).map(|_| ("csv", 30_000))) {
                trace.enter(name, 1, used(0, made));
                made += objects;
                trace.leave(1, used(0, made));
            }
            made
        });
        (format!("page {}", index % 40), request)
    }))
}

#[test]
fn the_same_code_compares_as_unchanged_and_more_queries_show_their_span() {
    for (seed, (before, after)) in (0..).step_by(3).zip([(5, 5), (5, 200), (12, 9), (60, 60)]) {
        let [earlier, same, worse] = [(0, before, 1), (1, after, 1), (2, after, 26)]
            .map(|(run, requests, queries)| deploy(seed + run, requests, queries).settled());
        assert_eq!(same.compare(&earlier, None).unchanged.len(), 40, "{before} and {after} requests");
        let changed = worse.compare(&earlier, None).changed;
        assert!(changed.len() == 40 && changed.iter().all(|it| it.spans.len() == 1 && it.spans[0].name == "sql"));
    }
}

#[test]
fn a_threshold_passes_the_same_code_and_fails_each_endpoint_that_doubled() {
    let regressions = |later: Totals, earlier: Totals| {
        let (later, earlier) = (later.settled(), earlier.settled());
        let rises = later.compare(&earlier, Some(0.1)).rises.unwrap();
        rises.iter().filter(|rise| rise.standing == Standing::Regression).count()
    };
    for (seed, requests) in (0..100).zip([5, 8, 20, 60].into_iter().cycle()) {
        assert_eq!(regressions(deploy(seed, requests, 1), deploy(seed + 100, requests, 1)), 0, "seed {seed}");
    }
    assert_eq!(regressions(deploy(1, 60, 800), deploy(2, 60, 1)), 40);
}

/// Each endpoint has its number of requests, and the chance that one starts a burst of this many collections.
fn collecting(seed: u64, endpoints: &[(u64, f64, u64)]) -> super::Settled {
    let (mut random, mut totals) = (fastrand::Rng::with_seed(seed), Totals::default());
    for (index, &(requests, chance, burst)) in endpoints.iter().enumerate() {
        for _ in 0..requests {
            let mut started = Causes::default();
            started.add(Cause::MinorNewobj, burst * u64::from(random.f64() < chance));
            let request = Request { collections: Some(started), ..Request::default() };
            totals.record(&index.to_string(), &request, false, 100.0);
        }
    }
    totals.settled()
}

#[test]
fn collections_differ_only_if_the_same_requests_start_more() {
    let differs = |seed, before: &[_], after: &[_]| {
        collecting(seed, after).compare(&collecting(seed + 100, before), None).gc[0].changed
    };
    for seed in 0..100 {
        assert!(!differs(seed, &[(900, 0.01, 1), (100, 0.9, 1)], &[(100, 0.01, 1), (900, 0.9, 1)]), "other traffic");
        assert!(!differs(seed, &[(500, 0.02, 40)], &[(500, 0.02, 40)]), "bursts");
        assert!(differs(seed, &[(1000, 0.1, 1)], &[(1000, 0.4, 1)]));
    }
}
