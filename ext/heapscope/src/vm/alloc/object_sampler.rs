//! Chooses the objects whose stacks a window reads, and notes the flight that made each.

use super::flight::Flight;
use super::sample_tag::SampleTag;
use rustc_hash::FxHashMap;

/// A window reads the stack for this many objects, which is all of a quiet process's.
const ALLOWANCE: u32 = 20_000;
/// After that it does for about one in this many. The gaps are drawn, so that no loop can fall in step with them.
const ONE_IN: u8 = 16;

/// Gives the flight that the running fiber works for. The hook calls it, so it must make no Ruby object.
pub type CurrentFlight = fn() -> Option<Flight>;

pub struct ObjectSampler {
    current_flight: CurrentFlight,
    allowance: u32,
    /// The objects to pass before the next is chosen.
    gap: u8,
    random: fastrand::Rng,
    /// A flight's name may change until it ends, so the names are read last.
    pub flights: Vec<Flight>,
    places: FxHashMap<u64, u16>,
}

impl ObjectSampler {
    pub fn new(current_flight: CurrentFlight) -> Self {
        let (flights, places) = Default::default();
        Self {
            current_flight,
            allowance: ALLOWANCE,
            gap: 0,
            random: fastrand::Rng::with_seed(crate::vm::process::os::unix_time().to_bits()),
            flights,
            places,
        }
    }

    /// Call it for each new object, with the GVL. It makes no Ruby object.
    #[inline]
    pub fn draw(&mut self) -> Option<SampleTag> {
        if let Some(gap) = self.gap.checked_sub(1) {
            self.gap = gap;
            return None;
        }
        let weight = if self.allowance > 0 { 1 } else { ONE_IN };
        self.allowance = self.allowance.saturating_sub(1);
        if self.allowance == 0 {
            self.gap = self.random.u8(..2 * ONE_IN - 1);
        }
        let place = (self.current_flight)().and_then(|it| self.place(it));
        Some(SampleTag::new(place.map_or(SampleTag::NO_SOURCE, u32::from), weight))
    }

    /// `None` once the list is full.
    fn place(&mut self, flight: Flight) -> Option<u16> {
        self.places.get(&flight.id()).copied().or_else(|| {
            let place = u16::try_from(self.flights.len()).ok().filter(|&place| place < u16::MAX)?;
            self.places.try_reserve(1).and(self.flights.try_reserve(1)).ok()?;
            self.places.insert(flight.id(), place);
            self.flights.push(flight);
            Some(place)
        })
    }
}
