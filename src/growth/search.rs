//! The way from a history to its holders.

use super::{History, Holder, Inspection, Rule, cause, describe, floor, region};
use crate::{Cancel, Result};

/// One holder for each cause, fastest first. Those that are set aside have a reason.
///
/// `newest` is the heap behind the last profile. Without it there are no sites, retained sizes are the bytes under
/// each path, and paths that share their objects stay apart.
pub fn holders(history: &History, rule: Rule, newest: Option<&Inspection>, cancel: &Cancel) -> Result<Vec<Holder>> {
    if history.len() < 2 {
        return Ok(Vec::new());
    }
    let mut regions = region::find(history, rule, cancel)?;
    if rule == Rule::Live {
        floor::apply(history, &mut regions);
    }
    let causes = cause::group(history, rule, &regions, newest, cancel)?;
    let mut holders: Vec<_> = causes.iter().map(|cause| describe::holder(history, rule, cause)).collect();
    if let Some(newest) = newest.filter(|_| !causes.is_empty()) {
        newest.complete(history, &causes, &mut holders, cancel)?;
    }
    holders.sort_by(|a, b| b.bytes_per_cycle.total_cmp(&a.bytes_per_cycle).then_with(|| a.path.cmp(&b.path)));
    Ok(holders)
}
