//! Tells the code that one run loaded from the data that it kept.

use super::history::Measure;
use super::region::Cause;
use super::{History, Holder, Rule};
use crate::aside::LOADED;
use crate::heap::{Kind, PathId};

/// If files were required, sets aside the holders that gained mostly code. Over several cycles, a trend decides.
pub(super) fn set_aside(history: &History, rule: Rule, causes: &[Cause], holders: &mut [Holder]) {
    let table = history.table();
    let features = table.ids().filter(|&path| !history.is_constant(path) && table.is_in_features(path));
    if rule.has_trend() || rule.gain(&history.total(features, Measure::Length)) <= 0 {
        return;
    }
    let is_code = |&path: &PathId| matches!(table.class(path).kind, Kind::Code | Kind::Module | Kind::Cache);
    for (cause, holder) in causes.iter().zip(holders) {
        let code = rule.gain(&history.total(cause.paths().filter(is_code), Measure::Bytes));
        if code > 0 && code * 2 > rule.gain(&history.total(cause.paths(), Measure::Bytes)) {
            holder.reason = Some(&LOADED);
        }
    }
}
