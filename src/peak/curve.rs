//! How the memory in use went over time.

const MAX_POINTS: usize = 256;

/// It takes bounded memory, because its points are paired as the time goes on.
#[derive(Default)]
pub struct Curve {
    points: Vec<u64>,
    /// A point spans two to this power of microseconds.
    scale: u32,
    latest: u64,
}

impl Curve {
    /// Each call is later than the last.
    pub fn add(&mut self, micros: u64, bytes: u64) {
        while micros >> self.scale >= MAX_POINTS as u64 {
            self.points = self.points.chunks(2).map(|pair| pair[0].max(pair[pair.len() - 1])).collect();
            self.scale += 1;
        }
        let index = (micros >> self.scale) as usize;
        self.points.resize(self.points.len().max(index + 1), self.latest);
        (self.points[index], self.latest) = (self.points[index].max(bytes), bytes);
    }

    pub fn points(&self) -> &[u64] {
        &self.points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_spike_outlives_any_thinning_and_a_level_holds_between_changes() {
        let mut curve = Curve::default();
        [(10, 900), (11, 5), (1 << 30, 7)].into_iter().for_each(|(micros, bytes)| curve.add(micros, bytes));
        let [first, middle @ .., last] = curve.points() else { panic!("too few points") };
        assert!((*first, *last) == (900, 7) && middle.len() == 127 && middle.iter().all(|&bytes| bytes == 5));
    }
}
