//! Describes any series of numbers for a reader. Verdicts come from [`Rule`] alone.

use super::series::slope;
use super::{Rule, Trend};
use serde::Serialize;

const MIN_SAMPLES: usize = 3;
/// Movement under this share of a series' mean, or of its range, is none.
const NEGLIGIBLE: f64 = 0.05;
/// Gains that each exceed the one before by this factor are exponential.
const ACCELERATING: f64 = 1.3;
/// Fractions keep this many steps across the range when they are rounded for [`Rule`].
const RESOLUTION: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    InsufficientData,
    Stable,
    Bursty,
    LinearGrowth,
    MonotonicGrowth,
    Sawtooth,
    ExponentialLike,
    BoundedPlateau,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shape {
    pub pattern: Pattern,
    pub slope: f64,
    pub samples: Vec<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub mean: Option<f64>,
    /// How much of its rise the series had given back by the end: minimal, partial or strong.
    pub recovery_after_gc: &'static str,
}

impl Shape {
    pub fn of(samples: Vec<f64>) -> Self {
        let (min, max) = (samples.iter().copied().reduce(f64::min), samples.iter().copied().reduce(f64::max));
        let mean = min.map(|_| samples.iter().sum::<f64>() / samples.len() as f64);
        let (pattern, recovery_after_gc) = match (min, max, mean) {
            (Some(min), Some(max), Some(mean)) if samples.len() >= MIN_SAMPLES => {
                (pattern(&samples, min, max - min, mean), recovery(&samples, max))
            }
            _ => (Pattern::InsufficientData, "unknown"),
        };
        let points: Vec<_> = samples.iter().enumerate().map(|(index, &value)| (index as f64, value)).collect();
        Self { pattern, slope: slope(&points), samples, min, max, mean, recovery_after_gc }
    }
}

fn pattern(samples: &[f64], min: f64, range: f64, mean: f64) -> Pattern {
    let gains: Vec<_> = samples.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let scaled: Vec<_> = samples.iter().map(|value| ((value - min) / range * RESOLUTION) as i64).collect();
    let always_rose = gains.iter().all(|&gain| gain > 0.0);
    let trend = if always_rose && samples.len() == MIN_SAMPLES { Trend::Growing } else { Rule::CYCLES.trend(&scaled) };
    let rises = gains.iter().filter(|&&gain| gain > NEGLIGIBLE * range).count();
    let falls = gains.iter().filter(|&&gain| gain < -NEGLIGIBLE * range).count();
    let settled = gains.last().is_some_and(|gain| gain.abs() <= NEGLIGIBLE * range);
    match trend {
        Trend::Growing if always_rose && gains.windows(2).all(|it| it[1] >= it[0] * ACCELERATING) => {
            Pattern::ExponentialLike
        }
        Trend::Growing if gains.iter().all(|&gain| gain >= 0.0) => Pattern::MonotonicGrowth,
        Trend::Growing => Pattern::LinearGrowth,
        _ if range <= NEGLIGIBLE * mean.abs() || rises == 0 => Pattern::Stable,
        _ if falls == 0 && (settled || matches!(trend, Trend::Slowing | Trend::Unsure)) => Pattern::BoundedPlateau,
        _ if falls >= 1 && rises >= 2 => Pattern::Sawtooth,
        _ => Pattern::Bursty,
    }
}

fn recovery(samples: &[f64], peak: f64) -> &'static str {
    let (first, last) = (samples[0], samples[samples.len() - 1]);
    match (peak - last) / (peak - first) {
        share if share < 0.2 => "minimal",
        share if share < 0.7 => "partial",
        _ => "strong",
    }
}

#[cfg(test)]
mod tests {
    use super::{Pattern, Shape};

    #[test]
    fn names_each_pattern() {
        let cases: [(&[i32], _); 10] = [
            (&[1, 2], Pattern::InsufficientData),
            (&[7, 7, 7], Pattern::Stable),
            (&[100, 101, 99, 100, 102], Pattern::Stable),
            (&[10, 20, 30], Pattern::MonotonicGrowth),
            (&[10, 20, 30, 40, 50], Pattern::MonotonicGrowth),
            (&[10, 30, 50, 48, 70, 95, 120], Pattern::LinearGrowth),
            (&[10, 20, 40, 80, 160], Pattern::ExponentialLike),
            (&[10, 50, 100, 100, 101, 100], Pattern::BoundedPlateau),
            (&[10, 90, 12, 95, 11, 93], Pattern::Sawtooth),
            (&[10, 10, 500, 10, 10], Pattern::Bursty),
        ];
        for (series, expected) in cases {
            assert_eq!(Shape::of(series.iter().map(|&it| it.into()).collect()).pattern, expected, "{series:?}");
        }
    }
}
