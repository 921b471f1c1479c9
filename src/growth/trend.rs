//! Decides whether a series of samples keeps growing.
//!
//! A rank test alone finds dozens of false trends among the 50,000 paths of a cold Rails app, and "grew in every
//! cycle" misses a leak that skips cycles or is pruned now and then. So a series must rise in a way that chance rarely
//! produces: never falling, or with dips that are small beside its rise, or by equal gains over a fixed period. Then
//! its growth must not die away.

/// Fewer rises than this are steps, such as lazy loading makes.
const MIN_RISES: usize = 3;
/// With at least this many samples the first cycle is left out, because it loads code and fills caches.
const SAMPLES_TO_SKIP_FIRST: usize = MIN_RISES + 2;
/// Growth has died away when the later gains are below this share of the earlier ones.
const DIED_AWAY: f64 = 0.5;
/// It is dying away below this share, if the gains also fall one after another.
const DYING_AWAY: f64 = 0.8;
const FALLING_TAU: f64 = -0.7;
/// A series with dips must rise this consistently, and by this many times its deepest dip.
const RISING_TAU: f64 = 0.7;
const RISE_OVER_DIP: i64 = 4;
/// Traffic varies between captures, so a live process gets looser tests of both kinds.
const LIVE_TAU: f64 = 0.6;
const LIVE_DIED_AWAY: f64 = 0.35;
/// Equal gains at the end of a fading series are chance if they are both smaller and fewer than this.
const LEVEL_GAIN: i64 = 10;
const LEVEL_CYCLES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    /// Level, falling, noisy, or up by a step or two.
    Steady,
    /// It grew, but ever more slowly or no longer, as a cache does.
    Slowing,
    Growing,
}

/// How a run's samples are judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Too few samples for a trend: whatever ended higher grew.
    Once,
    /// One sample before the first cycle, and one after each.
    Cycles,
    /// Captures of a process that is serving requests. Any trend counts, and then a floor on its size applies.
    Live,
}

impl Rule {
    /// `min_cycles` can only raise the number of cycles that a trend needs.
    pub fn for_run(samples: usize, min_cycles: usize) -> Self {
        if samples > Self::cycles_needed(min_cycles) { Self::Cycles } else { Self::Once }
    }

    pub fn cycles_needed(min_cycles: usize) -> usize {
        MIN_RISES.max(min_cycles)
    }

    pub fn for_captures(captures: usize) -> Self {
        if captures > 2 { Self::Live } else { Self::Once }
    }

    pub fn trend(self, series: &[i64]) -> Trend {
        if rise(series) <= 0 {
            return Trend::Steady;
        }
        match self {
            Self::Once => Trend::Growing,
            Self::Live => assess_live(series),
            Self::Cycles => match assess(self.window(series)) {
                Trend::Steady if is_periodic(series) => Trend::Growing,
                trend => trend,
            },
        }
    }

    /// The samples that gains and rates are measured over.
    pub fn window(self, series: &[i64]) -> &[i64] {
        if self == Self::Cycles && series.len() >= SAMPLES_TO_SKIP_FIRST { &series[1..] } else { series }
    }

    pub fn gain(self, series: &[i64]) -> i64 {
        rise(self.window(series))
    }

    /// Growth for each cycle: the Theil-Sen slope, which a step does not move. Where growth comes in rare jumps that
    /// is zero, and the mean serves.
    pub fn rate(self, series: &[i64]) -> f64 {
        let window = self.window(series);
        let slope = slope(&window.iter().map(|&value| value as f64).collect::<Vec<_>>());
        if slope > 0.0 { slope } else { rise(window) as f64 / (window.len().max(2) - 1) as f64 }
    }
}

fn assess(series: &[i64]) -> Trend {
    let gains = gains(series, 1);
    let active = &gains[gains.iter().take_while(|&&gain| gain == 0).count()..];
    let rises = active.iter().filter(|&&gain| gain > 0).count();
    let dip = -bounds(active).0.min(0);
    let rising = rises >= MIN_RISES && (dip == 0 || (rise(series) >= RISE_OVER_DIP * dip && tau(series) >= RISING_TAU));
    if is_periodic(series) {
        Trend::Growing
    } else if !rising {
        Trend::Steady
    } else if has_stopped(active) || (fades(active) && !ends_level(active)) {
        Trend::Slowing
    } else {
        Trend::Growing
    }
}

fn assess_live(series: &[i64]) -> Trend {
    let gains = gains(series, 1);
    let half = gains.len() / 2;
    let [early, late] = [&gains[..half], &gains[gains.len() - half..]].map(|gains| gains.iter().sum::<i64>() as f64);
    if tau(series) < LIVE_TAU || gains.iter().filter(|&&gain| gain > 0).count() < MIN_RISES.min(gains.len()) {
        Trend::Steady
    } else if late < LIVE_DIED_AWAY * early && !ends_level(&gains) {
        Trend::Slowing
    } else {
        Trend::Growing
    }
}

/// It pauses or dips, yet gains about as much over every stretch of two cycles, or of three, and so on. One step
/// cannot lie in every stretch, and a buffer that is flushed gains nothing over the stretch between flushes.
fn is_periodic(series: &[i64]) -> bool {
    let pauses = gains(series, 1).iter().filter(|&&gain| gain <= 0).count();
    pauses >= 2
        && (2..=series.len().saturating_sub(2) / 2).any(|period| {
            let gains = gains(series, period);
            let (least, most) = bounds(&gains);
            least > 0 && least * 3 >= most * 2 && !fades(&gains)
        })
}

/// It has rested at the end for longer than it ever did before.
fn has_stopped(gains: &[i64]) -> bool {
    let mut rests = gains.rsplit(|&gain| gain > 0).map(<[i64]>::len);
    let last = rests.next().unwrap_or(0);
    last > rests.max().unwrap_or(0)
}

fn fades(gains: &[i64]) -> bool {
    let half = gains.len() / 2;
    let (early, late) = (&gains[..half], &gains[gains.len() - half..]);
    let sum = |gains: &[i64]| gains.iter().sum::<i64>() as f64;
    sum(late) < DIED_AWAY * sum(early) || (sum(late) < DYING_AWAY * sum(early) && tau(gains) <= FALLING_TAU)
}

/// A leak that shares its path with something that is warming up fades, but only to its own rate.
fn ends_level(gains: &[i64]) -> bool {
    let level = |cycles: usize, at_least: i64| {
        gains.len().checked_sub(cycles.max(gains.len() / 2)).is_some_and(|start| {
            let (least, most) = bounds(&gains[start..]);
            least >= at_least && least * 10 >= most * 9
        })
    };
    level(MIN_RISES, LEVEL_GAIN) || level(LEVEL_CYCLES, 1)
}

pub(super) fn gains(series: &[i64], lag: usize) -> Vec<i64> {
    series.iter().zip(series.iter().skip(lag)).map(|(before, after)| after - before).collect()
}

/// The last value less the first.
pub(crate) fn rise(series: &[i64]) -> i64 {
    series.last().zip(series.first()).map_or(0, |(last, first)| last - first)
}

fn bounds(values: &[i64]) -> (i64, i64) {
    (values.iter().copied().min().unwrap_or(0), values.iter().copied().max().unwrap_or(0))
}

/// Every pair of positions. A long series is thinned first, so that the cost stays bounded.
fn pairs(len: usize) -> impl Iterator<Item = (usize, usize)> {
    const MAX_POINTS: usize = 64;
    let stride = len.div_ceil(MAX_POINTS).max(1);
    (0..len).step_by(stride).flat_map(move |i| (i + stride..len).step_by(stride).map(move |j| (i, j)))
}

/// Kendall's rank correlation with time, from -1 to 1.
fn tau(series: &[i64]) -> f64 {
    let (sum, count) =
        pairs(series.len()).fold((0, 0), |(sum, n), (i, j)| (sum + (series[j] - series[i]).signum(), n + 1));
    sum as f64 / f64::from(count.max(1))
}

/// The Theil-Sen slope: the median of the slopes between all pairs of samples.
pub(super) fn slope(series: &[f64]) -> f64 {
    let mut slopes: Vec<_> = pairs(series.len()).map(|(i, j)| (series[j] - series[i]) / (j - i) as f64).collect();
    slopes.sort_by(f64::total_cmp);
    if slopes.is_empty() { 0.0 } else { (slopes[(slopes.len() - 1) / 2] + slopes[slopes.len() / 2]) / 2.0 }
}

#[cfg(test)]
mod tests {
    use super::{Rule, Trend};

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
        check(
            Trend::Growing,
            &[&[200, -100, 200, 200, -100, 200, 200, -100], &[200, 200, -300, 200, 200, -300, 200, 200]],
        );
        check(Trend::Growing, &[&[50, 70, -10, 60, 80, 40, -5, 90]]);
    }

    #[test]
    fn a_leak_may_share_its_path_with_a_warming_cache() {
        check(Trend::Growing, &[&[900, 700, 300, 110, 100, 100, 100, 100], &[1, 5000, 1, 1, 1, 1, 1, 1]]);
    }

    #[test]
    fn a_cache_slows_or_stops() {
        check(Trend::Slowing, &[&[75, 38, 20, 10, 5, 3, 1, 1], &[200, 200, 200, 200, 200, 200, 100, 0]]);
        check(Trend::Slowing, &[&[172, 156, 141, 128, 115, 104, 95, 86], &[38, 20, 10, 5, 3, 1, 1, 1]]);
    }

    #[test]
    fn steps_and_flushed_buffers_are_steady() {
        check(
            Trend::Steady,
            &[&[0; 8], &[40_000, 10, 0, 0, 0], &[0, 0, 0, 500, 0, 0, 0, 0], &[0, 0, 9, 0, 0, 700, 0, 0]],
        );
        for period in 2..=7 {
            for phase in 0..period {
                let series: Vec<_> = (0..9).map(|cycle| (cycle + phase) % period * 200).collect();
                assert_ne!(Rule::Cycles.trend(&series), Trend::Growing, "{series:?}");
            }
        }
    }

    #[test]
    fn noise_is_almost_never_growth() {
        let mut state = 1_u64;
        let mut random = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as i64 % 1000
        };
        let noisy = (0..20_000).map(|_| (0..9).map(|_| random()).collect::<Vec<_>>());
        assert!(noisy.filter(|series| Rule::Cycles.trend(series) == Trend::Growing).count() < 100);
    }

    #[test]
    fn a_step_does_not_move_the_rate() {
        assert_eq!(Rule::Cycles.rate(&running(&[9000, 200, 200, 200, 200, 200, 200, 7000])), 200.0);
    }
}
