//! The one rule that decides whether a series keeps growing.
//!
//! A series **rose** if it went up at least three times, and by far more than it ever fell. One that rose is
//!
//! - growing, if it keeps its pace to the end;
//! - slowing, if it has come to rest, or if each gain is smaller than the one before, as a cache's are;
//! - unsure otherwise: its pace fell, but as unevenly as traffic can make a leak's fall.
//!
//! Work may have a rhythm, as when it leaks in every third cycle or prunes in every second. Then the gains are taken
//! over one beat of that rhythm, and the same rule judges those.

use super::noise::STRAY_OBJECTS;
use super::series::{bounds, deepest_fall, gains, rise, tau};

/// Fewer rises than this are steps, such as lazy loading makes.
pub(super) const MIN_RISES: usize = 3;
/// Gains that fall in this order (Kendall's tau) are no chance.
const FALLING: f64 = -0.7;
/// Equal gains at the end are chance if they are small, and fewer than this.
const LEVEL_GAINS: usize = 5;
/// A rest that a leak would take less often than this is a stop.
const CHANCE_OF_REST: f64 = 0.02;
/// Counts vary by about their square root. A difference of this many times that is real.
const DEVIATIONS: f64 = 2.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    /// Level, falling, noisy, or up by one step.
    Steady,
    /// Up by a step and then by another, as a rare leak goes, and code that is loaded on demand.
    Stepping,
    Slowing,
    Unsure,
    Growing,
}

/// How uneven growth may be.
pub(super) struct Tolerance {
    /// A series with falls must be in this order (Kendall's tau), and rise by this many times its deepest fall.
    order: f64,
    pub rise_over_fall: i64,
    /// The later gains must be this share of the earlier ones, or the second share if they fall in order.
    pace: f64,
    falling_pace: f64,
    /// The process may have been idle between the last samples.
    may_idle: bool,
}

/// For the same work in each cycle. A rank test alone finds dozens of false trends among a Rails app's 50,000 paths.
pub(super) const SAME_WORK: Tolerance =
    Tolerance { order: 0.7, rise_over_fall: 4, pace: 0.5, falling_pace: 0.8, may_idle: false };
/// For a process that serves requests, where a floor on the size keeps chance out.
pub(super) const TRAFFIC: Tolerance =
    Tolerance { order: 0.6, rise_over_fall: 0, pace: 0.35, falling_pace: 0.35, may_idle: true };

/// For a series at even steps of time, in which the work done is not known.
pub(crate) fn keeps_growing(series: &[i64]) -> bool {
    judge(series, series, &TRAFFIC) == Trend::Growing
}

/// `even` is the same series with the same work between any two values.
pub(super) fn judge(series: &[i64], even: &[i64], tolerance: &Tolerance) -> Trend {
    if series == even && over_rhythm(series).is_some_and(|beats| keeps_pace(&beats, tolerance)) {
        return Trend::Growing;
    }
    let (steps, all, fall) = (gains(series, 1), gains(even, 1), deepest_fall(series));
    let gains = &all[all.iter().take_while(|&&gain| gain == 0).count()..];
    let rose = steps.iter().filter(|&&step| step > 0).count() >= MIN_RISES.min(all.len())
        && (fall == 0 || (rise(series) >= tolerance.rise_over_fall * fall && tau(series) >= tolerance.order));
    if !rose {
        Trend::Steady
    } else if gains.is_empty() {
        Trend::Slowing
    } else if keeps_pace(gains, tolerance) {
        Trend::Growing
    } else if has_stopped(gains) || fades(gains) {
        Trend::Slowing
    } else {
        Trend::Unsure
    }
}

/// The gains over every stretch of two samples, or of three and so on, if a series that pauses gains about as much
/// over each. One step cannot lie in every stretch, and a buffer gains nothing between two flushes.
pub(super) fn over_rhythm(series: &[i64]) -> Option<Vec<i64>> {
    let pauses = gains(series, 1).iter().filter(|&&gain| gain <= 0).count();
    let beats = (2..=series.len().saturating_sub(2) / 2).filter(|_| pauses >= 2);
    beats.map(|beat| gains(series, beat)).find(|gains| are_alike(gains, 1, 2.0 / 3.0))
}

/// A leak that shares its path with something that is warming up loses pace, but only down to a level of its own.
fn keeps_pace(gains: &[i64], tolerance: &Tolerance) -> bool {
    let (early, late) = halves(gains);
    let pace = if tau(gains) <= FALLING { tolerance.falling_pace } else { tolerance.pace };
    let ends_level = |count: usize, least| {
        gains.len().checked_sub(count.max(gains.len() / 2)).is_some_and(|start| are_alike(&gains[start..], least, 0.9))
    };
    let (rest, longest_pause) = rests(gains);
    (tolerance.may_idle || rest <= longest_pause)
        && (late >= pace * early || ends_level(MIN_RISES, STRAY_OBJECTS) || ends_level(LEVEL_GAINS, 1))
}

/// It has rested for longer than it ever paused. Unless its gains never rose, the rest must also be longer than its
/// earlier pauses and gains make likely.
fn has_stopped(gains: &[i64]) -> bool {
    let (rest, longest_pause) = rests(gains);
    let before = &gains[..gains.len() - rest];
    let paused = before.iter().filter(|&&gain| gain <= 0).count() as f64 / before.len() as f64;
    let chance = paused.max((-sum(before) / before.len() as f64).exp());
    let never_rose = gains.windows(2).all(|pair| pair[1] <= pair[0]);
    rest > longest_pause && (never_rose || rest >= MIN_RISES || chance.powi(rest as i32) < CHANCE_OF_REST)
}

/// The gains really fell, and none is really above the smallest before it.
fn fades(gains: &[i64]) -> bool {
    let exceeds = |a: f64, b: f64| a - b > DEVIATIONS * (a.abs() + b.abs()).sqrt();
    let rebounds = |at: usize| exceeds(gains[at] as f64, bounds(&gains[..at]).0 as f64);
    let (early, late) = halves(gains);
    let always_fell = gains.windows(2).all(|pair| pair[1] < pair[0]);
    gains.len() >= MIN_RISES && (always_fell || exceeds(early, late)) && !(1..gains.len()).any(rebounds)
}

/// How many samples it has not risen for at the end, and the most before that.
fn rests(gains: &[i64]) -> (usize, usize) {
    let mut rests = gains.rsplit(|&gain| gain > 0).map(<[i64]>::len);
    (rests.next().unwrap_or(0), rests.max().unwrap_or(0))
}

fn are_alike(gains: &[i64], at_least: i64, share: f64) -> bool {
    let (least, most) = bounds(gains);
    least >= at_least && least as f64 >= most as f64 * share
}

fn halves(gains: &[i64]) -> (f64, f64) {
    (sum(&gains[..gains.len() / 2]), sum(&gains[gains.len() - gains.len() / 2..]))
}

fn sum(gains: &[i64]) -> f64 {
    gains.iter().sum::<i64>() as f64
}
