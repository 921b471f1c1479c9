//! Chooses the blocks to sample, so that each byte has the same chance.

/// Marks lie along the stream of allocated bytes, a mean `gap` apart. A block stands for the marks that fall in it.
/// Each gap is drawn from half to one and a half times the mean, so that no loop can fall in step with them.
#[derive(Clone, Copy)]
pub struct Stride {
    pub gap: usize,
    /// The bytes until the next mark.
    pub left: usize,
}

impl Stride {
    pub fn new(gap: usize, random: &mut fastrand::Rng) -> Self {
        Self { gap, left: random.usize(..=gap) }
    }

    /// The bytes that a block stands for, which is 0 for most. One that is too large to miss stands for itself.
    #[inline]
    pub fn pass(&mut self, size: usize, random: &mut fastrand::Rng) -> usize {
        let (shortest, longest) = (self.gap.div_ceil(2).max(1), self.gap.saturating_add(self.gap / 2).max(1));
        if size > longest {
            return size;
        }
        let mut weight = 0;
        while self.left < size {
            (self.left, weight) = (self.left + random.usize(shortest..=longest), weight + self.gap);
        }
        self.left -= size;
        weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
