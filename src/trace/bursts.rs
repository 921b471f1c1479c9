//! Chooses the parts of requests that run under the allocation hook, where the VM's own counter gives the counts.
//!
//! A segment is the work between two boundaries of spans. Those at the same place in an endpoint's tree are of one kind,
//! and are much alike. So one of a kind is watched now and then, and its samples stand for those that were not. What a
//! segment makes far beyond its kind's usual count is like none of them. That is watched as soon as it is noticed, and
//! stands only for itself.

use super::line::OBJECT_BYTES;
use rustc_hash::FxHashMap;

/// Beyond this many kinds, the table starts afresh.
const MAX_KINDS: usize = 100_000;
/// A kind is watched this many times in a row. The gaps then grow to half of its turns so far.
const FIRST_TURNS: u32 = 4;
/// That ends at one turn in this many, or one in this many objects if that is rarer, since the hook takes time to add.
/// A kind whose counts vary has narrower gaps, because one of its segments says less about the others.
const WIDEST_GAP: u32 = 16;
const OBJECTS_PER_BURST: f32 = 16_000.0;
/// No more than one part in this many of a kind's segments waits for a watched one to stand for it.
const UNCLAIMED: u32 = 4;
/// The usual count follows about this many of the latest segments, and their variance this many.
const MEMORY: u32 = 8;
const VARIANCE_MEMORY: u32 = 256;
/// A segment's excess is what it makes beyond this many times the usual count, and this many more.
const TIMES_USUAL: f32 = 4.0;
const SLACK: u64 = 5000;
/// Once a kind has come this often, the excess begins at most this many deviations above the usual count. All below
/// that line may stand for many segments, so a chance pick of a heavy one would otherwise count too much.
const KNOWN_AFTER: u32 = 32;
const DEVIATIONS: f32 = 8.0;
/// Outside the chosen requests, the hook is on for one object in this many. So many may be saved up.
const SPARE_SHARE: i64 = 64;
const SPARE_OBJECTS: i64 = 2_000_000;
/// Adding the hook costs about as much as this many objects under it.
const OBJECTS_TO_ADD: i64 = 100;

/// What the throttle has allowed a request.
#[derive(Clone, Copy, Default)]
pub struct Allowed {
    pub lines: bool,
    pub bytes: bool,
}

/// What the hook has seen of one segment.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub objects: u64,
    pub slot_bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Segment {
    kind: u64,
    allowed: Allowed,
    /// How many segments it stands for, and how many of those have their bytes counted. `None` if it was not chosen.
    stands_for: Option<[u64; 2]>,
    /// The count from which its objects are an excess.
    limit: u64,
    /// Its samples are this many times closer than if all of its kind were watched.
    pub density: usize,
    /// Ruby is still filling the method caches of its code.
    pub is_first: bool,
}

/// What is known of the objects that a segment made while the hook was off.
pub struct Unseen {
    /// An estimate, from the mean slot of its kind.
    pub slot_bytes: u64,
    /// Those that no other segment's samples may stand for.
    pub excess: u64,
}

#[derive(Clone, Copy, Default)]
struct Kind {
    occurrences: u32,
    /// Those at which it could have been watched, and how many more of them are to pass first.
    turns: u32,
    wait: u32,
    /// The segments since the last one that was watched, as in `Segment::stands_for`.
    passed: [u32; 2],
    usual: f32,
    /// That of its counts after the first ones, which may have loaded code.
    variance: f32,
    /// The mean size of its slots, or 0.
    slot: f32,
}

pub struct Bursts {
    kinds: FxHashMap<u64, Kind>,
    /// In parts of an object, as `SPARE_SHARE` says.
    spare: i64,
    random: fastrand::Rng,
}

impl Segment {
    /// For a Ruby whose counts come from the hook, so that all of a request is watched.
    pub fn always_watched(allowed: Allowed) -> Self {
        let stands_for = Some([1, allowed.bytes.into()]);
        Self { kind: 0, allowed, stands_for, limit: u64::MAX, density: 1, is_first: true }
    }

    /// What a sample counts for in objects and in bytes, after the segment has made this many.
    pub fn weights(&self, made: u64) -> [u64; 2] {
        self.stands_for.filter(|_| made <= self.limit).unwrap_or([1, self.allowed.bytes.into()])
    }
}

impl Kind {
    fn gap(&self) -> u32 {
        let usual = self.usual.max(1.0);
        let widest = (WIDEST_GAP as f32).max(OBJECTS_PER_BURST / usual) / (1.0 + self.variance / usual.powi(2));
        if self.turns < FIRST_TURNS { 1 } else { (self.turns / 2).min(widest.round() as u32).max(1) }
    }

    fn limit(&self) -> u64 {
        let wide = self.usual * TIMES_USUAL;
        match self.occurrences {
            0 => u64::MAX,
            1..KNOWN_AFTER => wide as u64 + SLACK,
            _ => wide.min(self.usual + DEVIATIONS * self.variance.sqrt()) as u64 + SLACK,
        }
    }
}

impl Bursts {
    pub fn new(seed: u64) -> Self {
        let (kinds, random) = (FxHashMap::default(), fastrand::Rng::with_seed(seed));
        Self { kinds, spare: SPARE_OBJECTS * SPARE_SHARE, random }
    }

    pub fn begin(&mut self, key: u64, allowed: Allowed) -> Segment {
        if self.kinds.len() >= MAX_KINDS {
            self.kinds.clear();
        }
        let kind = self.kinds.entry(key).or_default();
        let (density, is_first) = (kind.gap() as usize, kind.occurrences < FIRST_TURNS);
        kind.passed = [kind.passed[0].saturating_add(1), kind.passed[1].saturating_add(allowed.bytes.into())];
        let is_overdue = kind.passed[0] > kind.occurrences / UNCLAIMED && (allowed.lines || self.spare > 0);
        let mut stands_for = None;
        if allowed.lines || is_overdue {
            kind.turns = kind.turns.saturating_add(1);
            kind.wait = kind.wait.checked_sub(1).filter(|_| !is_overdue).unwrap_or_else(|| {
                stands_for = Some(std::mem::take(&mut kind.passed).map(u64::from));
                // The gaps are drawn, so that no loop can fall in step with them.
                self.random.u32(..2 * kind.gap() - 1)
            });
        }
        Segment { kind: key, allowed, stands_for, limit: kind.limit(), density, is_first }
    }

    /// Whether the hook should be on for a segment that has made this many objects.
    pub fn wants_hook(&self, segment: &Segment, made: u64) -> bool {
        segment.stands_for.is_some() || (made > segment.limit && (segment.allowed.lines || self.spare > 0))
    }

    pub fn end(&mut self, segment: &Segment, made: u64, seen: Seen) -> Unseen {
        let is_spare = !segment.allowed.lines && (segment.stands_for.is_some() || seen.objects > 0);
        let spent = if is_spare { (seen.objects as i64 + OBJECTS_TO_ADD) * SPARE_SHARE } else { 0 };
        self.spare = (self.spare + made as i64 - spent).min(SPARE_OBJECTS * SPARE_SHARE);
        let kind = self.kinds.entry(segment.kind).or_default();
        kind.occurrences = kind.occurrences.saturating_add(1);
        let (off, later) = (made.min(segment.limit) as f32 - kind.usual, kind.occurrences.saturating_sub(FIRST_TURNS));
        // The first segments are soon forgotten.
        kind.usual += off / if later > 0 { later.min(MEMORY) } else { kind.occurrences } as f32;
        if later > 1 {
            kind.variance += (off * off - kind.variance) / later.min(VARIANCE_MEMORY) as f32;
        }
        let own_slot = (seen.objects > 0).then(|| seen.slot_bytes as f32 / seen.objects as f32);
        if made <= segment.limit {
            kind.slot = own_slot.unwrap_or(kind.slot);
        }
        let (unseen, slot) =
            (made.saturating_sub(seen.objects), own_slot.unwrap_or(kind.slot.max(OBJECT_BYTES as f32)));
        Unseen {
            slot_bytes: (unseen as f64 * f64::from(slot)).round() as u64,
            excess: unseen.saturating_sub(segment.limit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHOSEN: Allowed = Allowed { lines: true, bytes: true };
    const OTHER: Allowed = Allowed { lines: false, bytes: false };

    /// Runs a segment whose slots have 80 bytes. Gives what its samples count for, if it was watched from its start.
    fn run(bursts: &mut Bursts, kind: u64, allowed: Allowed, made: u64) -> (Option<[u64; 2]>, Unseen) {
        let segment = bursts.begin(kind, allowed);
        let weights = bursts.wants_hook(&segment, 0).then(|| segment.weights(0));
        let objects = if weights.is_some() { made } else { 0 };
        (weights, bursts.end(&segment, made, Seen { objects, slot_bytes: objects * 80 }))
    }

    #[test]
    fn a_few_segments_stand_for_all_of_their_kind_and_for_those_with_bytes() {
        let mut bursts = Bursts::new(1);
        let turns = (0..40_000).map(|turn| run(&mut bursts, 7, if turn % 4 == 0 { CHOSEN } else { OTHER }, 2000).0);
        let watched: Vec<_> = turns.flatten().collect();
        let [objects, bytes] = [0, 1].map(|at| watched.iter().map(|it| it[at]).sum::<u64>());
        assert!((39_800..=40_000).contains(&objects) && (9950..=10_000).contains(&bytes), "{objects} {bytes}");
        assert!((550..750).contains(&watched.len()), "{}", watched.len());
    }

    #[test]
    fn a_kind_that_is_never_chosen_still_has_most_of_its_weight() {
        let mut bursts = Bursts::new(1);
        let watched: Vec<_> = (0..6000).filter_map(|_| run(&mut bursts, 7, OTHER, 2000).0).collect();
        assert!(watched.iter().map(|it| it[0]).sum::<u64>() > 4500 && watched.len() < 40, "{watched:?}");
    }

    #[test]
    fn a_kind_that_varies_is_watched_more_often() {
        let watched = |made: fn(u64) -> u64| {
            let mut bursts = Bursts::new(1);
            (0..10_000).filter_map(|turn| run(&mut bursts, 7, CHOSEN, made(turn)).0).count()
        };
        assert!(watched(|turn| if turn % 50 == 49 { 5200 } else { 200 }) > 4 * watched(|_| 300));
    }

    #[test]
    fn each_step_of_a_loop_has_its_share() {
        let (mut bursts, mut sums) = (Bursts::new(1), [0; 4]);
        (0..200_000).for_each(|turn| sums[turn % 4] += run(&mut bursts, 7, CHOSEN, 2000).0.map_or(0, |it| it[0]));
        assert!(sums.iter().all(|sum| (46_000..54_000).contains(sum)), "{sums:?}");
    }

    #[test]
    fn the_slots_of_a_segment_that_is_not_watched_are_like_its_kinds() {
        let mut bursts = Bursts::new(1);
        assert!((0..4).all(|_| run(&mut bursts, 7, OTHER, 100).0.is_some()), "a new kind");
        let (weights, unseen) = run(&mut bursts, 7, OTHER, 300);
        assert_eq!((weights, unseen.slot_bytes, unseen.excess), (None, 24_000, 0));
    }

    #[test]
    fn an_excess_wants_the_hook_and_stands_only_for_itself() {
        let mut bursts = Bursts::new(1);
        (0..50).for_each(|_| _ = run(&mut bursts, 7, OTHER, 20_000));
        while run(&mut bursts, 7, OTHER, 20_000).0.is_none() {}
        let passed = bursts.begin(7, OTHER);
        assert_eq!([24_000, 26_000].map(|made| bursts.wants_hook(&passed, made)), [false, true]);
        assert_eq!(bursts.end(&passed, 900_000, Seen { objects: 700_000, slot_bytes: 0 }).excess, 175_000);
        let chosen = std::iter::repeat_with(|| bursts.begin(7, CHOSEN)).find(|it| it.stands_for.is_some()).unwrap();
        assert!(chosen.weights(100)[0] > 1);
        assert_eq!(chosen.weights(900_000), [1, 1]);
    }

    #[test]
    fn endless_new_kinds_get_only_a_small_share_of_the_hook() {
        let mut bursts = Bursts::new(1);
        let watched = (0..640_000).filter(|&kind| run(&mut bursts, kind, OTHER, 1000).0.is_some()).count();
        assert!((10_000..12_000).contains(&watched) && bursts.kinds.len() <= MAX_KINDS, "{watched}");
    }
}
