//! The one rule by which every sampler chooses, so that each byte or object has the same chance.

use std::ops::RangeInclusive;

/// Marks lie along the stream of allocated bytes, a mean `gap` apart. A block stands for the marks that fall in it.
/// Each gap is drawn from half to one and a half times the mean, so that no loop can fall in step with them.
/// A sampler of objects passes each as a block of size 1.
#[derive(Clone, Copy, Default)]
pub struct Stride {
    pub gap: usize,
    /// The bytes until the next mark.
    pub left: usize,
}

impl Stride {
    /// It starts as if at a random place in the stream, so the first bytes have the same chance as later ones.
    pub fn new(gap: usize, random: &mut fastrand::Rng) -> Self {
        loop {
            let left = random.usize(..*gaps(gap).end());
            if left < random.usize(gaps(gap)) {
                return Self { gap, left };
            }
        }
    }

    /// The bytes that a block stands for, which is 0 for most. One that is too large to miss stands for itself.
    #[inline]
    pub fn pass(&mut self, size: usize, random: &mut fastrand::Rng) -> usize {
        if self.skip(size) { 0 } else { self.weigh(size, random) }
    }

    /// Passes a block that no mark falls in. False for any other, which is then still to be passed.
    #[inline]
    pub fn skip(&mut self, size: usize) -> bool {
        self.left.checked_sub(size).map(|left| self.left = left).is_some()
    }

    #[inline(never)]
    fn weigh(&mut self, size: usize, random: &mut fastrand::Rng) -> usize {
        if size > *gaps(self.gap).end() {
            return size;
        }
        let mut weight = 0;
        while self.left < size {
            (self.left, weight) = (self.left + random.usize(gaps(self.gap)), weight + self.gap);
        }
        self.left -= size;
        weight
    }
}

#[inline]
fn gaps(mean: usize) -> RangeInclusive<usize> {
    mean.div_ceil(2).max(1)..=mean.saturating_add(mean / 2).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_the_first_objects_has_the_same_chance() {
        let (mut random, mut weights) = (fastrand::Rng::with_seed(1), [0; 24]);
        for _ in 0..100_000 {
            let mut stride = Stride::new(8, &mut random);
            weights.iter_mut().for_each(|weight| *weight += stride.pass(1, &mut random));
        }
        assert!(weights.iter().all(|weight| (96_000..104_000).contains(weight)), "{weights:?}");
    }

    #[test]
    fn each_step_of_a_loop_gets_its_own_bytes() {
        for sizes in [[100, 3996], [2048, 2048], [5000, 40], [50_000, 4096]] {
            let mut random = fastrand::Rng::with_seed(1);
            let (mut stride, mut sums) = (Stride::new(4096, &mut random), [0, 0]);
            (0..400_000).for_each(|turn| sums[turn % 2] += stride.pass(sizes[turn % 2], &mut random));
            let shares = [0, 1].map(|at| sums[at] as f64 / (200_000 * sizes[at]) as f64);
            assert!(shares.iter().all(|share| (0.93..1.07).contains(share)), "{sizes:?}: {shares:?}");
        }
    }
}
