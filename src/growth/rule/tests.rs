use super::{Rule, Stage};
use crate::growth::Trend;
use fastrand::Rng;

fn running(gains: &[i64]) -> Vec<i64> {
    (0..=gains.len()).map(|cycles| 1000 + gains[..cycles].iter().sum::<i64>()).collect()
}

fn check(expected: Trend, cases: &[&[i64]]) {
    for gains in cases {
        assert_eq!(Rule::CYCLES.trend(&running(gains)), expected, "gains {gains:?}");
    }
}

#[test]
fn a_plain_leak_grows_however_slow_and_however_cold_its_start() {
    check(Trend::Growing, &[&[1; 8], &[5, 5, 5], &[30_000, 2, 2, 2], &[1, 2, 4, 8, 16], &[90, 110, 80, 120, 95]]);
}

#[test]
fn a_leak_may_skip_cycles_or_start_late() {
    check(Trend::Growing, &[&[0, 9, 0, 9, 0, 9, 0, 9], &[0, 0, 5, 0, 0, 5, 0, 0], &[1, 0, 1, 0, 1]]);
    check(Trend::Growing, &[&[2, 0, 3, 1, 0, 0, 4, 1], &[0, 0, 0, 0, 7, 7, 7, 7]]);
}

#[test]
fn a_leak_may_be_pruned_by_less_than_it_gains() {
    check(Trend::Growing, &[&[200, -100, 200, 200, -100, 200, 200, -100], &[200, 200, -300, 200, 200, -300, 200, 200]]);
    check(Trend::Growing, &[&[50, 70, -10, 60, 80, 40, -5, 90]]);
}

#[test]
fn a_leak_may_share_its_path_with_a_warming_cache() {
    check(Trend::Growing, &[&[900, 700, 300, 110, 100, 100, 100, 100], &[1, 5000, 1, 1, 1, 1, 1, 1]]);
}

#[test]
fn a_cache_slows_or_stops() {
    check(Trend::Slowing, &[&[2, 2, 2, 2, 2, 1, 0, 0], &[1, 1, 1, 1, 1, 1, 1, 0]]);
    check(Trend::Slowing, &[&[75, 38, 20, 10, 5, 3, 1, 1], &[200, 200, 200, 200, 200, 200, 100, 0]]);
    check(Trend::Slowing, &[&[172, 156, 141, 128, 115, 104, 95, 86], &[38, 20, 10, 5, 3, 1, 1, 1]]);
}

#[test]
fn steps_and_flushed_buffers_are_steady() {
    check(Trend::Steady, &[&[0; 8], &[40_000, 10, 0, 0, 0], &[0, 0, 0, 500, 0, 0, 0, 0], &[0, 0, 9, 0, 0, 700, 0, 0]]);
    check(Trend::Stepping, &[&[0, 0, 0, 500, 0, 500, 0, 0], &[0, 300, 0, -1, 0, 0, 0, 700]]);
    for period in 2..=7 {
        for phase in 0..period {
            let series: Vec<_> = (0..9).map(|cycle| (cycle + phase) % period * 200).collect();
            assert_ne!(Rule::CYCLES.trend(&series), Trend::Growing, "{series:?}");
        }
    }
}

#[test]
fn uneven_slowing_is_doubt_and_not_health() {
    check(Trend::Unsure, &[&[900, 800, 700, 300, 400], &[100, 300, 250, 200, 150, 80, 120, 100]]);
    check(Trend::Unsure, &[&[2, 3, 1, 2, 4, 1, 2, 0], &[9, 200, 0, 200, 200, 200, 0, 0]]);
}

#[test]
fn three_captures_of_steady_growth_are_growth() {
    assert_eq!([[0, 50, 100], [0, 90, 100]].map(|series| Rule::LIVE.trend(&series)), [Trend::Growing, Trend::Unsure]);
}

#[test]
fn a_rise_between_each_of_too_few_samples_is_doubt() {
    let trend = |series: [i64; 4]| Rule::CYCLES.over(&[0.0, 1.0, 40.0, 80.0]).trend(&series);
    assert_eq!([[0, 1, 40, 80], [0, 1, 40, 40]].map(trend), [Trend::Unsure, Trend::Steady]);
}

#[test]
fn a_series_that_was_not_measured_is_steady_at_every_stage() {
    for stage in [Stage::Early, Stage::Open, Stage::Over] {
        assert_eq!(Rule::CYCLES.over(&[0.0, 1.0, 40.0, 80.0]).at(stage).trend(&[]), Trend::Steady);
    }
}

#[test]
fn growth_is_judged_against_the_work() {
    let series = [7, 107, 197, 207, 212];
    let trend = |work: [f64; 5]| Rule::LIVE.over(&work).trend(&series);
    assert_eq!(trend([0.0, 2.0, 3.8, 3.9, 4.0]), Trend::Growing);
    assert_ne!(trend([0.0, 0.5, 1.0, 2.5, 4.0]), Trend::Growing);
}

#[test]
fn samples_that_lie_apart_give_the_rate_for_one_cycle_and_an_even_series() {
    let (work, series) = ([0.0, 1.0, 8.0, 16.0, 20.0, 32.0], [0, 900, 921, 945, 957, 993]);
    let rule = Rule::CYCLES.over(&work);
    assert_eq!((rule.trend(&series), rule.rate(&series), rule.gain_cycles(6)), (Trend::Growing, 3.0, [2, 32]));
    assert_eq!(rule.shown(&series), [0, 909, 921, 933, 945, 957, 969, 981, 993]);
}

/// Gives a series' value after a cycle, from its value before and the cycle's number.
type Work = fn(&mut Rng, i64, i64) -> i64;

fn coins(rng: &mut Rng, tosses: usize, chance: f64) -> i64 {
    (0..tosses).filter(|_| rng.f64() < chance).count() as i64
}

const HEALTHY: [Work; 7] = [
    |rng, _, _| rng.i64(500..1500),
    |rng, size, _| (size + rng.i64(0..100)).min(2500),
    |rng, size, _| (size + rng.i64(0..100)) % 1530,
    |rng, size, cycle| size + if cycle < 50 { coins(rng, 1000 - size as usize, 0.2) } else { 0 },
    |_, size, cycle| size + if cycle == 6 || cycle == 13 { 900 } else { 0 },
    |rng, size, _| (size + rng.i64(0..20)).min(50_000),
    |rng, size, _| (size + rng.i64(-12..10)).max(0),
];

const LEAKING: [Work; 9] = [
    |rng, size, cycle| size + if cycle < 9 { coins(rng, 100, 0.02) } else { rng.i64(0..5) },
    |rng, size, _| size + rng.i64(1..1000),
    |rng, size, _| size + 200 * coins(rng, 1, 0.75),
    |rng, size, _| size + (200.0 / rng.f64().max(0.01).sqrt()) as i64,
    |_, size, cycle| size + if cycle % 3 == 0 { -300 } else { 200 },
    |rng, size, cycle| size + 5 + if cycle < 50 { coins(rng, 400, 1.0 / cycle.pow(2) as f64) } else { 0 },
    |rng, size, _| size + 1000 * coins(rng, 1, 0.01),
    |_, size, cycle| size + if cycle > 700 { 10 } else { 0 },
    |rng, _, cycle| cycle * 10 + rng.i64(0..1000),
];

/// The trend where a run of quick cycles has nothing left to confirm. It takes its samples as the gem does.
fn auto(work: Work, seed: u64) -> Trend {
    let (mut rng, mut cycles, mut series, mut size, mut due) = (Rng::with_seed(seed), vec![0.0], vec![0], 0, 1);
    for cycle in 1.. {
        size = work(&mut rng, size, cycle);
        if cycle < due {
            continue;
        }
        cycles.push(cycle as f64);
        series.push(size);
        let rule = Rule::CYCLES.over(&cycles);
        let is_suspect =
            rule.at(if cycle < 4096 { Stage::Early } else { Stage::Open }).trend(&series) == Trend::Growing;
        let is_confirmed = size >= 100_000 && rule.trend(&series) == Trend::Growing;
        if is_confirmed || cycle > 50_000 || (cycle >= 1024 && !is_suspect) {
            return rule.trend(&series);
        }
        due = if is_suspect && series.len() < 10 && cycle > 1 { cycle + cycle / 4 } else { (cycle * 2).max(512) };
    }
    unreachable!()
}

fn fixed(work: Work, seed: u64) -> Trend {
    let mut rng = Rng::with_seed(seed);
    let sizes = (0..=8).scan(0, |size, cycle| {
        *size = if cycle > 0 { work(&mut rng, *size, cycle) } else { 0 };
        Some(*size)
    });
    Rule::CYCLES.trend(&sizes.collect::<Vec<_>>())
}

fn outcomes(works: &[Work], run: fn(Work, u64) -> Trend) -> Vec<Trend> {
    works.iter().flat_map(|&work| (0..100).map(move |seed| run(work, seed))).collect()
}

fn percent(trends: &[Trend], wanted: &[Trend]) -> f64 {
    100.0 * trends.iter().filter(|trend| wanted.contains(trend)).count() as f64 / trends.len() as f64
}

#[test]
fn misses_and_false_alarms_are_both_rare() {
    const HEALTH: &[Trend] = &[Trend::Steady, Trend::Stepping, Trend::Slowing];
    let wrong = [
        100.0 - percent(&outcomes(&HEALTHY, auto), HEALTH),
        100.0 - percent(&outcomes(&LEAKING, auto), &[Trend::Growing]),
    ];
    assert!(wrong.iter().all(|&share| share < 0.5), "false alarms and misses: {wrong:?}");
    // Eight cycles cannot settle the later leaks, nor the caches that are still filling.
    let (leaking, healthy) = (outcomes(&LEAKING[..5], fixed), outcomes(&[HEALTHY[0], HEALTHY[3], HEALTHY[4]], fixed));
    let wrong = [100.0 - percent(&healthy, HEALTH), percent(&leaking, HEALTH)];
    assert!(wrong.iter().all(|&share| share <= 3.0), "at 8 cycles, doubts and misses: {wrong:?}");
}

#[test]
fn a_step_does_not_move_the_rate() {
    assert_eq!(Rule::CYCLES.rate(&running(&[9000, 200, 200, 200, 200, 200, 200, 7000])), 200.0);
}

#[test]
fn a_gain_says_which_cycles_it_covers() {
    let runs = [(Rule::CYCLES, 4), (Rule::CYCLES, 9), (Rule::CYCLES, 21), (Rule::LIVE, 9)];
    assert_eq!(runs.map(|(rule, samples)| rule.gain_cycles(samples)), [[1, 3], [2, 8], [2, 20], [1, 8]]);
}

#[test]
fn entries_that_begin_to_leave_early_in_a_long_run_lose_the_first_pace() {
    let work = [0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0];
    let keeps = |entries: fn(f64) -> f64| Rule::CYCLES.over(&work).keeps_first_pace(&work.map(|it| entries(it) as i64));
    assert!(keeps(|cycles| cycles));
    assert!(!keeps(|cycles| cycles.min(5.0 + 0.7 * cycles)));
}
