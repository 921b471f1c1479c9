//! Spares a leak hunt the reading of most Ruby lines. Nearly all sampled blocks are soon freed, and their lines are
//! most of their cost.
//!
//! Every sample still has its bytes and its library. Only its line can go unread, and only on a trail whose blocks have
//! often been freed and never outlived a checkpoint. So a steady leak has every line. If an unread block does outlive
//! one, it counts for the lines of its trail's other survivors at that time, and that trail is read from then on.

use super::{Caller, LibraryId, Trail};
use rustc_hash::FxHashMap;

/// A trail's lines are all read until this many of its blocks have been freed, and then for one block in this many.
const FREED: u8 = 16;
const ONE_IN: u8 = 16;
/// Stands for the count of a trail that has had a survivor.
const LASTING: u8 = u8::MAX;

/// The callers that an unread block could have had.
type Group = (Trail, Option<LibraryId>, bool);

pub struct Trails {
    /// How many of each one's blocks have been freed.
    freed: Vec<u8>,
    /// Before the first checkpoint, no trail can have shown that it lasts.
    is_checked: bool,
    random: fastrand::Rng,
    /// Each caller's share of a group's unread bytes. It is set once, because bytes that moved would look like growth.
    shares: FxHashMap<Group, Vec<(Caller, f64)>>,
}

impl Default for Trails {
    fn default() -> Self {
        let (freed, random) = (vec![0; 1 << Trail::BITS], fastrand::Rng::with_seed(1));
        Self { freed, is_checked: false, random, shares: FxHashMap::default() }
    }
}

impl Trails {
    /// The caller of a new block, which says whether its line is to go unread.
    pub fn follow(&mut self, caller: Caller, trail: Trail) -> Caller {
        let is_fleeting = self.is_checked && self.freed[usize::from(trail)] == FREED;
        Caller { trail, is_unread: is_fleeting && self.random.u8(..ONE_IN) > 0, ..caller }
    }

    pub fn note_free(&mut self, caller: Caller) {
        let freed = &mut self.freed[usize::from(caller.trail)];
        *freed += u8::from(*freed < FREED);
    }

    /// Takes the bytes that each caller has at a checkpoint, and gives them without trails.
    pub fn check(&mut self, live: FxHashMap<Caller, f64>) -> FxHashMap<Caller, f64> {
        self.is_checked = true;
        let group = |caller: &Caller| (caller.trail, caller.library, caller.through_ruby);
        let mut read = FxHashMap::<Group, Vec<_>>::default();
        for (&caller, &bytes) in live.iter().filter(|(caller, _)| !caller.is_unread) {
            read.entry(group(&caller)).or_default().push((caller, bytes));
        }
        let mut joined = FxHashMap::default();
        let mut add =
            |caller, bytes| *joined.entry(Caller { trail: 0, is_unread: false, ..caller }).or_default() += bytes;
        for (caller, bytes) in live {
            self.freed[usize::from(caller.trail)] = LASTING;
            if !caller.is_unread {
                add(caller, bytes);
                continue;
            }
            let first_seen = || read.remove(&group(&caller)).unwrap_or_else(|| vec![(caller, 1.0)]);
            let shares = self.shares.entry(group(&caller)).or_insert_with(first_seen);
            let all: f64 = shares.iter().map(|(_, share)| share).sum();
            shares.iter().for_each(|&(caller, share)| add(caller, bytes * share / all));
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::SiteId;

    fn line(site: u32) -> Caller {
        Caller { site: Some(SiteId(site)), ..Caller::default() }
    }

    /// How many of 1,600 blocks have their lines read, if each is freed at once.
    fn read_of_many(trails: &mut Trails, trail: Trail) -> usize {
        let is_read = |_: &u32| {
            let caller = trails.follow(Caller::default(), trail);
            trails.note_free(caller);
            !caller.is_unread
        };
        (0..1600).filter(is_read).count()
    }

    #[test]
    fn lines_go_unread_only_on_a_trail_that_has_never_outlived_a_checkpoint() {
        let mut trails = Trails::default();
        assert_eq!(read_of_many(&mut trails, 1), 1600);
        trails.check([(Caller { trail: 2, ..line(7) }, 500.0)].into_iter().collect());
        assert!((70..130).contains(&read_of_many(&mut trails, 1)));
        assert_eq!(read_of_many(&mut trails, 2), 1600);
        assert!((0..1600).all(|_| !trails.follow(Caller::default(), 3).is_unread));
    }

    #[test]
    fn an_unread_survivor_keeps_its_bytes_and_takes_the_lines_of_its_trail() {
        let on = |trail, caller| Caller { trail, ..caller };
        let unread = Caller { is_unread: true, ..Caller::default() };
        let live = [(on(1, line(7)), 30.0), (on(1, line(8)), 10.0), (on(1, unread), 80.0), (on(2, line(7)), 5.0)];
        let joined = Trails::default().check(live.into_iter().chain([(on(3, unread), 9.0)]).collect());
        assert_eq!(joined, [(line(7), 95.0), (line(8), 30.0), (Caller::default(), 9.0)].into_iter().collect());
    }

    #[test]
    fn a_later_survivor_takes_none_of_the_bytes_that_went_unread_before() {
        let (mut trails, unread) = (Trails::default(), Caller { is_unread: true, ..Caller::default() });
        trails.check([(unread, 900.0)].into_iter().collect());
        let joined = trails.check([(unread, 900.0), (line(7), 10.0)].into_iter().collect());
        assert_eq!(joined, [(line(7), 10.0), (Caller::default(), 900.0)].into_iter().collect());
    }
}
