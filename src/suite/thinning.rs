//! Bounds the table of objects that a suite has made and kept.

use crate::heap::SiteId;
use rustc_hash::FxHashMap;

/// Gives each line a weight, of which one object in that many stays in the table. The lines that keep most are thinned
/// first, so one that keeps a single large object for each example stays whole.
#[derive(Default)]
pub struct Thinning {
    /// How many objects each line keeps, and its weight.
    lines: FxHashMap<SiteId, (u64, u8)>,
}

impl Thinning {
    /// The table is thinned once this many of its objects have outlived a GC. With a tenth of that, the sizes of files
    /// were several percent off.
    pub const MOST: usize = 500_000;
    const MAX_WEIGHT: u8 = 128;

    /// Takes each object's line and present weight.
    pub fn new(objects: impl Iterator<Item = (SiteId, u8)>) -> Self {
        let mut lines = FxHashMap::<SiteId, (u64, u8)>::default();
        objects.for_each(|(site, weight)| lines.entry(site).or_insert((0, 1)).0 += u64::from(weight));
        let left = |&(count, weight): &(u64, u8)| count / u64::from(weight);
        while lines.values().map(left).sum::<u64>() > Self::MOST as u64 / 2 {
            let open = || lines.values().filter(|line| line.1 < Self::MAX_WEIGHT).map(left);
            let Some(most) = open().max().filter(|&most| most > u64::from(Self::MAX_WEIGHT)) else { break };
            let crowded = lines.values_mut().filter(|line| line.1 < Self::MAX_WEIGHT && left(line) * 2 > most);
            crowded.for_each(|line| line.1 *= 2);
        }
        Self { lines }
    }

    /// An object's new weight, or `None` if it goes. `random` is a fresh draw.
    pub fn reweigh(&self, site: SiteId, weight: u8, random: u8) -> Option<u8> {
        let wanted = self.lines.get(&site).map_or(1, |line| line.1).max(weight);
        (random % (wanted / weight.max(1)) == 0).then_some(wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_line_keeps_its_total_and_a_rare_one_all_its_objects() {
        let objects = || (0..1_000_020).map(|index| (SiteId(u32::from(index < 20)), 1));
        let (thinning, mut random) = (Thinning::new(objects()), fastrand::Rng::with_seed(1));
        let reweigh = |(site, weight)| Some((site, thinning.reweigh(site, weight, random.u8(..))?));
        let left: Vec<_> = objects().filter_map(reweigh).collect();
        let total: u32 = left.iter().map(|&(_, weight)| u32::from(weight)).sum();
        assert!(left.len() < Thinning::MOST && total.abs_diff(1_000_020) < 12_000);
        assert_eq!(left.iter().filter(|&&object| object == (SiteId(1), 1)).count(), 20);
    }
}
