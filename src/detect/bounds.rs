//! What the code's own bound says about a holder that grows.

use super::Program;
use crate::growth::{Bound, Holder};

/// `seconds` is how long the holder has been seen to grow without losing an entry, if that is known.
pub(crate) fn of(_holder: &Holder, _seconds: Option<f64>, _program: &dyn Program) -> Option<Bound> {
    None
}
