use super::Rule;
use crate::growth::{Trend, schedule};
use fastrand::Rng;

fn running(gains: &[i64]) -> Vec<i64> {
    (0..=gains.len()).map(|cycles| 1000 + gains[..cycles].iter().sum::<i64>()).collect()
}

fn check(expected: Trend, cases: &[&[i64]]) {
    for gains in cases {
        assert_eq!(Rule::Cycles.trend(&running(gains)), expected, "gains {gains:?}");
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
    for period in 2..=7 {
        for phase in 0..period {
            let series: Vec<_> = (0..9).map(|cycle| (cycle + phase) % period * 200).collect();
            assert_ne!(Rule::Cycles.trend(&series), Trend::Growing, "{series:?}");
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
    assert_eq!([[0, 50, 100], [0, 90, 100]].map(|series| Rule::Live.trend(&series)), [Trend::Growing, Trend::Unsure]);
}

#[test]
fn a_widening_run_ends_each_stage_with_nine_even_samples() {
    let cycles: Vec<_> = (0..17).map(|at| schedule::cycle_of(at) as i64).collect();
    assert_eq!(cycles[7..], [7, 8, 10, 12, 14, 16, 20, 24, 28, 32]);
    assert_eq!(Rule::Widening.even(&cycles), [0, 4, 8, 12, 16, 20, 24, 28, 32]);
    assert_eq!(Rule::Widening.even(&cycles[..14]), [0, 4, 8, 12, 16, 20]);
    assert_eq!(Rule::Widening.rate(&cycles), 1.0);
}

/// Gives a series' value after a cycle, from its value before and the cycle's number.
type Work = fn(&mut Rng, i64, i64) -> i64;

fn coins(rng: &mut Rng, tosses: usize, chance: f64) -> i64 {
    (0..tosses).filter(|_| rng.f64() < chance).count() as i64
}

const HEALTHY: [Work; 5] = [
    |rng, _, _| rng.i64(500..1500),
    |rng, size, _| (size + coins(rng, 100, 0.5)).min(2500),
    |rng, size, _| (size + coins(rng, 100, 0.5)) % 1530,
    |rng, size, _| size + coins(rng, 1000 - size as usize, 0.2),
    |_, size, cycle| size + if cycle == 6 || cycle == 13 { 900 } else { 0 },
];

const LEAKING: [Work; 6] = [
    |rng, size, _| size + coins(rng, 100, 0.02),
    |rng, size, _| size + rng.i64(1..1000),
    |rng, size, _| size + 200 * coins(rng, 1, 0.75),
    |rng, size, _| size + (200.0 / rng.f64().max(0.01).sqrt()) as i64,
    |_, size, cycle| size + if cycle % 3 == 0 { -300 } else { 200 },
    |rng, size, cycle| size + 5 + coins(rng, 400, 1.0 / cycle.pow(2) as f64),
];

/// The trends of 200 runs of each work: after 8 cycles, and where the run has nothing left to confirm.
fn outcomes(works: &[Work]) -> (Vec<Trend>, Vec<Trend>) {
    let run = |work: Work, seed| {
        let (mut rng, mut series, mut size, mut fixed) = (Rng::with_seed(seed), vec![0], 0, Trend::Steady);
        for cycle in 1.. {
            size = work(&mut rng, size, cycle as i64);
            if cycle < schedule::cycle_of(series.len()) {
                continue;
            }
            series.push(size);
            fixed = if cycle == 8 { Rule::Cycles.trend(&series) } else { fixed };
            let confirmed = cycle >= schedule::CONFIRMING_CYCLES && Rule::Widening.trend(&series) == Trend::Growing;
            let clear = confirmed || cycle >= schedule::MAX_CYCLES || Rule::Suspects.trend(&series) == Trend::Steady;
            if schedule::ends_stage(series.len()) && clear {
                break;
            }
        }
        (fixed, Rule::Widening.trend(&series))
    };
    works.iter().flat_map(|&work| (0..200).map(move |seed| run(work, seed))).unzip()
}

fn percent(trends: &[Trend], wanted: &[Trend]) -> f64 {
    100.0 * trends.iter().filter(|trend| wanted.contains(trend)).count() as f64 / trends.len() as f64
}

#[test]
fn misses_and_false_alarms_are_both_rare() {
    const HEALTH: &[Trend] = &[Trend::Steady, Trend::Slowing];
    let ((_, healthy), (_, leaking)) = (outcomes(&HEALTHY), outcomes(&LEAKING));
    let wrong = [percent(&healthy, &[Trend::Growing, Trend::Unsure]), 100.0 - percent(&leaking, &[Trend::Growing])];
    assert!(wrong.iter().all(|&share| share <= 1.0), "false alarms and misses: {wrong:?}");
    // Eight cycles cannot settle the last leak, nor the caches that are still filling.
    let (leaking, healthy) = (outcomes(&LEAKING[..5]).0, outcomes(&[HEALTHY[0], HEALTHY[3], HEALTHY[4]]).0);
    let wrong = [100.0 - percent(&healthy, HEALTH), percent(&leaking, HEALTH)];
    assert!(wrong.iter().all(|&share| share <= 3.0), "at 8 cycles, doubts and misses: {wrong:?}");
}

#[test]
fn a_step_does_not_move_the_rate() {
    assert_eq!(Rule::Cycles.rate(&running(&[9000, 200, 200, 200, 200, 200, 200, 7000])), 200.0);
}

#[test]
fn a_gain_says_which_cycles_it_covers() {
    let runs = [(Rule::Cycles, 4), (Rule::Cycles, 9), (Rule::Cycles, 21), (Rule::Widening, 17), (Rule::Live, 9)];
    assert_eq!(runs.map(|(rule, samples)| rule.gain_cycles(samples)), [[1, 3], [2, 8], [2, 20], [5, 32], [1, 8]]);
}
