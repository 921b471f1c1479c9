//! What is noted of a sampled object besides its site.

/// Its source and its weight, in one word.
#[derive(Clone, Copy)]
pub struct SampleTag(u32);

impl SampleTag {
    pub const NO_SOURCE: u32 = u32::MAX >> 8;
    pub const PLAIN: Self = Self::new(Self::NO_SOURCE, 1);

    #[inline]
    pub const fn new(source: u32, weight: u8) -> Self {
        Self((if source < Self::NO_SOURCE { source } else { Self::NO_SOURCE }) << 8 | weight as u32)
    }

    /// Its place in the sampler's flights, if it is one, or in a suite its example's id.
    pub fn source(self) -> u32 {
        self.0 >> 8
    }

    /// How many objects it stands for.
    pub fn weight(self) -> u8 {
        self.0 as u8
    }
}
