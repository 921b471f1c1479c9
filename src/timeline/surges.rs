//! Chooses the few surges that a timeline has room for, so that they tell as much of its RSS as they can.

use super::{MB, Surge};

/// A surge has grown if it gained this much. Its share of what its neighbours take wavers by less.
const GROWTH_BYTES: u64 = MB;

/// Each keeps its index, which is its line in the file.
pub(super) struct Surges {
    /// With the least RSS since each last grew.
    all: Vec<(Surge, u64)>,
    room: usize,
}

impl Surges {
    pub fn new(room: usize) -> Self {
        Self { all: Vec::new(), room }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Surge> {
        self.all.iter().map(|(surge, _)| surge)
    }

    pub fn find(&mut self, id: u64) -> Option<(usize, &mut Surge)> {
        self.all.iter_mut().map(|(surge, _)| surge).enumerate().find(|(_, surge)| surge.id == id)
    }

    pub fn follow(&mut self, rss: u64) {
        self.all.iter_mut().for_each(|(_, low)| *low = rss.min(*low));
    }

    /// Takes a new surge, or a known one's new size. Gives those that changed, in the order to write them in.
    pub fn keep(&mut self, surge: Surge, rss: u64, is_open: impl Fn(u64) -> bool) -> Vec<(usize, Surge)> {
        let is_same =
            |known: &Surge| surge.bytes < known.bytes + GROWTH_BYTES && known.from < surge.from + GROWTH_BYTES;
        let (index, heir) = match self.all.iter().position(|(known, _)| known.id == surge.id) {
            Some(index) if is_same(&self.all[index].0) => return Vec::new(),
            Some(index) => {
                let Surge { site, is_late, .. } = self.all[index].0.clone();
                self.all[index] = (Surge { site, is_late, ..surge }, rss);
                (index, None)
            }
            None if self.all.len() < self.room => {
                self.all.push((surge, rss));
                (self.all.len() - 1, None)
            }
            None => self.replace((surge, rss), is_open),
        };
        [index].into_iter().chain(heir).map(|index| (index, self.all[index].0.clone())).collect()
    }

    /// It takes the place of one that is over: one of which nothing is left, or else one that another of its name can
    /// stand for, or else the one of which least is left. Gives that place, and the other's.
    fn replace(&mut self, new: (Surge, u64), is_open: impl Fn(u64) -> bool) -> (usize, Option<usize>) {
        let all = &self.all;
        let left = |index: usize| all[index].0.lasting(all[index].1);
        let heir_of = |index: usize| {
            let is_kin = |other: usize| other != index && all[other].0.name == all[index].0.name;
            (0..all.len()).find(|&other| is_kin(other) && left(index).min(left(other)) > 0 && !is_open(all[other].0.id))
        };
        let loss = |index: usize| if heir_of(index).is_some() { 0 } else { left(index) };
        let rank = |&index: &usize| (is_open(all[index].0.id), loss(index), left(index), all[index].0.bytes);
        let index = (0..all.len()).min_by_key(rank).unwrap_or(0);
        let heir = heir_of(index).filter(|_| !is_open(all[index].0.id));
        let old = std::mem::replace(&mut self.all[index], new);
        heir.inspect(|&heir| self.all[heir] = join(old, self.all[heir].clone()));
        (index, heir)
    }
}

/// One surge, at the time of the later, that has what is left of both.
fn join(one: (Surge, u64), other: (Surge, u64)) -> (Surge, u64) {
    let ((first, first_low), (last, low)) = if one.0.age < other.0.age { (one, other) } else { (other, one) };
    let (added, own) = (first.lasting(first_low), last.lasting(low));
    let located = if first.site.is_some() && (last.site.is_none() || last.is_late) { &first } else { &last };
    let (site, is_late, earlier) = (located.site.clone(), located.is_late, first.earlier + last.earlier + 1);
    (Surge { from: last.from.saturating_sub(added), bytes: own + added, site, is_late, earlier, ..last }, low)
}
