//! Arithmetic on a series of samples.

pub(crate) fn gains(series: &[i64], lag: usize) -> Vec<i64> {
    series.iter().zip(series.iter().skip(lag)).map(|(before, after)| after - before).collect()
}

/// The last value less the first.
pub(crate) fn rise(series: &[i64]) -> i64 {
    series.last().zip(series.first()).map_or(0, |(last, first)| last - first)
}

pub(super) fn bounds(values: &[i64]) -> (i64, i64) {
    (values.iter().copied().min().unwrap_or(0), values.iter().copied().max().unwrap_or(0))
}

/// The most that it lost from one sample to the next.
pub(crate) fn deepest_fall(series: &[i64]) -> i64 {
    series.windows(2).map(|pair| pair[0] - pair[1]).fold(0, i64::max)
}

/// Every pair of positions. A long series is thinned first, so that the cost stays bounded.
fn pairs(len: usize) -> impl Iterator<Item = (usize, usize)> {
    const MAX_POINTS: usize = 64;
    let stride = len.div_ceil(MAX_POINTS).max(1);
    (0..len).step_by(stride).flat_map(move |i| (i + stride..len).step_by(stride).map(move |j| (i, j)))
}

/// Kendall's rank correlation with time, from -1 to 1.
pub(super) fn tau(series: &[i64]) -> f64 {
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
