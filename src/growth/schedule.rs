//! When a run that decides for itself takes its samples.
//!
//! It samples each of its first 8 cycles. Each later stage doubles the run with four more samples: at 10, 12, 14 and
//! 16 cycles, then at 20, 24, 28 and 32. So a stage always ends with nine evenly spaced samples, as 8 cycles do.

/// The first stage's cycles.
pub const FIRST_CYCLES: usize = 8;
/// Growth that is still steady here has clearly gone on.
pub const CONFIRMING_CYCLES: usize = 256;
/// Growth that is still unclear there is given until here.
pub const MAX_CYCLES: usize = 1024;

const STAGE_SAMPLES: usize = FIRST_CYCLES / 2;

/// The cycles between the last two of this many samples.
pub fn stride(samples: usize) -> usize {
    1 << samples.saturating_sub(FIRST_CYCLES + 1).div_ceil(STAGE_SAMPLES).min(u16::BITS as usize)
}

/// How many cycles come before the sample at this index.
pub fn cycle_of(index: usize) -> usize {
    let Some(later) = index.checked_sub(FIRST_CYCLES + 1) else { return index };
    stride(index + 1) * (STAGE_SAMPLES + 1 + later % STAGE_SAMPLES)
}

pub fn ends_stage(samples: usize) -> bool {
    samples > FIRST_CYCLES && (samples - FIRST_CYCLES - 1) % STAGE_SAMPLES == 0
}
