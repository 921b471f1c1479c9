//! Chooses the objects whose stacks a window reads, and notes the flight that made each.

use super::flight::Flight;
use super::sample_tag::SampleTag;
use heapscope_core::Stride;
use rustc_hash::FxHashMap;

/// A window reads the stack for this many objects, which is all of a quiet process's.
const ALLOWANCE: u32 = 20_000;
/// After that it does for about one in this many.
const ONE_IN: usize = 16;

/// Gives the flight that the running fiber works for. The hook calls it, so it must make no Ruby object.
pub type CurrentFlight = fn() -> Option<Flight>;

pub struct ObjectSampler {
    current_flight: CurrentFlight,
    allowance: u32,
    stride: Stride,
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
            stride: Stride { gap: 1, left: 0 },
            random: fastrand::Rng::with_seed(crate::vm::process::os::unix_time().to_bits()),
            flights,
            places,
        }
    }

    /// Call it for each new object, with the GVL. It makes no Ruby object.
    #[inline]
    pub fn draw(&mut self) -> Option<SampleTag> {
        match self.stride.pass(1, &mut self.random) {
            0 => None,
            weight => Some(self.tag(weight as u8)),
        }
    }

    #[inline(never)]
    fn tag(&mut self, weight: u8) -> SampleTag {
        if self.allowance == 1 {
            self.stride = Stride::new(ONE_IN, &mut self.random);
        }
        self.allowance = self.allowance.saturating_sub(1);
        let place = (self.current_flight)().and_then(|it| self.place(it));
        SampleTag::new(place.map_or(SampleTag::NO_SOURCE, u32::from), weight)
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
