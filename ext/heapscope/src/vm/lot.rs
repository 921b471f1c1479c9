//! Chooses the objects whose stacks a window reads, and notes the flight that made each.

use super::flights::{self, Flight};
use rustc_hash::FxHashMap;

/// A window reads the stack for this many objects, which is all of a quiet process's.
const ALLOWANCE: u32 = 20_000;
/// After that it does for about one in this many. The gaps are drawn, so that no loop can fall in step with them.
const ONE_IN: u8 = 16;

/// What is known of a chosen object besides its site.
#[derive(Clone, Copy)]
pub struct Ticket(u32);

impl Ticket {
    const NO_SOURCE: u32 = u32::MAX >> 8;
    pub const PLAIN: Self = Self::new(Self::NO_SOURCE, 1);

    #[inline]
    pub const fn new(source: u32, weight: u8) -> Self {
        Self((if source < Self::NO_SOURCE { source } else { Self::NO_SOURCE }) << 8 | weight as u32)
    }

    /// Its place in the lot's flights, if it is one, or its stretch of a suite.
    pub fn source(self) -> u32 {
        self.0 >> 8
    }

    /// How many objects it stands for.
    pub fn weight(self) -> u8 {
        self.0 as u8
    }
}

pub struct Lot {
    allowance: u32,
    /// The objects to pass before the next is chosen.
    gap: u8,
    random: fastrand::Rng,
    /// A flight's name may change until it ends, so the names are read last.
    pub flights: Vec<Flight>,
    places: FxHashMap<u64, u16>,
}

impl Lot {
    pub fn new() -> Self {
        let (flights, places) = Default::default();
        Self {
            allowance: ALLOWANCE,
            gap: 0,
            random: fastrand::Rng::with_seed(super::unix_time().to_bits()),
            flights,
            places,
        }
    }

    /// Call it for each new object, with the GVL. It makes no Ruby object.
    #[inline]
    pub fn draw(&mut self) -> Option<Ticket> {
        if let Some(gap) = self.gap.checked_sub(1) {
            self.gap = gap;
            return None;
        }
        let weight = if self.allowance > 0 { 1 } else { ONE_IN };
        self.allowance = self.allowance.saturating_sub(1);
        if self.allowance == 0 {
            self.gap = self.random.u8(..2 * ONE_IN - 1);
        }
        Some(Ticket::new(flights::current().and_then(|it| self.place(it)).map_or(Ticket::NO_SOURCE, u32::from), weight))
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
