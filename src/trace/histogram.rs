use serde::{Deserialize, Serialize};

/// Values keep this many leading bits, so a quantile is exact below 64 and within 1.6% above.
const PRECISION_BITS: u32 = 6;

/// A mergeable histogram. It is sparse because there are thousands: the dense ones in libraries take tens of KB each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    count: u64,
    sum: u64,
    min: u64,
    max: u64,
    /// The lowest value of each bucket that is in use, in order, with its count.
    buckets: Vec<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Stats {
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
    pub max: f64,
}

impl Histogram {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn sum(&self) -> u64 {
        self.sum
    }

    pub fn max(&self) -> u64 {
        self.max
    }

    /// 0 if it is empty.
    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    /// The standard deviation over the mean, as far as the buckets tell.
    pub fn relative_spread(&self) -> f64 {
        self.variance().sqrt() / self.mean().max(1.0)
    }

    /// The variance over the mean, which is 1 for counts of independent events.
    pub(super) fn dispersion(&self) -> f64 {
        if self.sum == 0 { 0.0 } else { self.variance() / self.mean() }
    }

    fn variance(&self) -> f64 {
        let square = |&(low, count): &(u64, u64)| (self.middle(low) - self.mean()).powi(2) * count as f64;
        self.buckets.iter().map(square).sum::<f64>() / self.count.saturating_sub(1).max(1) as f64
    }

    pub fn record(&mut self, value: u64) {
        self.add_totals(1, value, value, value);
        self.add_bucket(value, 1);
    }

    pub fn merge(&mut self, other: &Self) {
        if other.count > 0 {
            self.add_totals(other.count, other.sum, other.min, other.max);
            other.buckets.iter().for_each(|&(value, count)| self.add_bucket(value, count));
        }
    }

    /// Whether each value of `part` could be one of its own.
    pub(super) fn contains(&self, part: &Self) -> bool {
        self.sum >= part.sum && part.buckets.iter().all(|&(low, count)| self.count_at(low) >= count)
    }

    /// Takes out what `merge` added. The least and the most are then known only as far as the buckets tell.
    pub(super) fn subtract(&mut self, part: &Self) {
        (self.count, self.sum) = (self.count.saturating_sub(part.count), self.sum.saturating_sub(part.sum));
        self.buckets.retain_mut(|(low, count)| {
            *count = count.saturating_sub(part.count_at(*low));
            *count > 0
        });
        self.min = self.buckets.first().map_or(0, |&(low, _)| self.min.max(low));
        self.max = self.buckets.last().map_or(0, |&(low, _)| self.max.min(low + (width(low) - 1)));
    }

    fn count_at(&self, low: u64) -> u64 {
        self.buckets.binary_search_by_key(&low, |bucket| bucket.0).map_or(0, |index| self.buckets[index].1)
    }

    /// In units of `unit` recorded values. The mean and the maximum are exact. An empty histogram has none.
    pub fn stats(&self, unit: f64) -> Option<Stats> {
        let [mean, p50, p95, max] =
            [self.mean(), self.quantile(0.5), self.quantile(0.95), self.max as f64].map(|it| it / unit);
        (self.count > 0).then_some(Stats { mean, p50, p95, max })
    }

    fn quantile(&self, share: f64) -> f64 {
        let mut below = (self.count as f64 * share).ceil() as u64;
        let bucket = self.buckets.iter().find(|&&(_, count)| {
            below = below.saturating_sub(count);
            below == 0
        });
        bucket.map_or(self.max as f64, |&(low, _)| self.middle(low))
    }

    fn middle(&self, low: u64) -> f64 {
        low.saturating_add(width(low) / 2).min(self.max).max(self.min) as f64
    }

    fn add_totals(&mut self, count: u64, sum: u64, min: u64, max: u64) {
        self.min = if self.count == 0 { min } else { self.min.min(min) };
        self.max = self.max.max(max);
        self.count = self.count.saturating_add(count);
        self.sum = self.sum.saturating_add(sum);
    }

    fn add_bucket(&mut self, value: u64, count: u64) {
        let low = value & !(width(value) - 1);
        match self.buckets.binary_search_by_key(&low, |bucket| bucket.0) {
            Ok(index) => self.buckets[index].1 = self.buckets[index].1.saturating_add(count),
            Err(index) => {
                if self.buckets.len() == self.buckets.capacity() {
                    self.buckets.reserve_exact(self.buckets.len() / 4 + 1);
                }
                self.buckets.insert(index, (low, count));
            }
        }
    }
}

fn width(value: u64) -> u64 {
    1 << (u64::BITS - value.leading_zeros()).saturating_sub(PRECISION_BITS)
}
