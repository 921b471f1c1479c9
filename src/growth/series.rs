//! Arithmetic on a series of samples.

pub(crate) fn gains(series: &[i64], lag: usize) -> Vec<i64> {
    series.iter().zip(series.iter().skip(lag)).map(|(before, after)| after - before).collect()
}

/// The last value less the first.
pub(crate) fn rise(series: &[i64]) -> i64 {
    series.last().zip(series.first()).map_or(0, |(last, first)| last - first)
}

pub(crate) fn bounds(values: &[i64]) -> (i64, i64) {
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

/// The Theil-Sen slope: the median of the slopes between all pairs of points that lie apart.
pub(super) fn slope(points: &[(f64, f64)]) -> f64 {
    let pairs = pairs(points.len()).map(|(i, j)| (points[i], points[j])).filter(|(from, to)| to.0 > from.0);
    let mut slopes: Vec<_> = pairs.map(|(from, to)| (to.1 - from.1) / (to.0 - from.0)).collect();
    slopes.sort_by(f64::total_cmp);
    if slopes.is_empty() { 0.0 } else { (slopes[(slopes.len() - 1) / 2] + slopes[slopes.len() / 2]) / 2.0 }
}

/// Its value after this much work, if it changed evenly between two samples.
pub(super) fn at(work: &[f64], series: &[i64], mark: f64) -> i64 {
    match work.iter().position(|&done| done > mark) {
        Some(next) if mark > 0.0 => {
            let share = (mark - work[next - 1]) / (work[next] - work[next - 1]);
            series[next - 1] + (share * (series[next] - series[next - 1]) as f64).round() as i64
        }
        Some(_) => series[0],
        None => series[series.len() - 1],
    }
}
