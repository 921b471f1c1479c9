//! The way from a history to its holders.

use super::history::Measure;
use super::noise::STRAY_OBJECTS;
use super::{Floor, History, Holder, Inspection, Rule, cause, describe, find, loading, makers, spread};
use crate::{Cancel, Result, try_collect};
use rustc_hash::FxHashMap;

#[derive(Debug)]
pub struct Growth {
    /// One for each cause, fastest first. Those that may be no leak have a reason.
    pub holders: Vec<Holder>,
    /// It applies only to a process that was serving requests.
    pub floor: Floor,
}

/// `newest` is the heap behind the last profile. Without it only windows give sites, retained sizes are the bytes
/// under each path, and paths that share their objects stay apart.
pub fn search(history: &History, rule: Rule, newest: Option<&Inspection>, cancel: &Cancel) -> Result<Growth> {
    if history.len() < 2 {
        return Ok(Growth { holders: Vec::new(), floor: Floor::of(history, &[]) });
    }
    let mut regions = find::regions(history, rule, newest, cancel)?;
    if rule.has_trend() {
        regions.extend(spread::region(history, rule, &regions));
    }
    let floor = Floor::of(history, &regions);
    if rule.is_live() {
        floor.apply(history, rule, &mut regions);
    }
    let newest = newest.filter(|_| !rule.is_open() && !regions.is_empty());
    let causes = cause::group(history, rule, &regions, newest, cancel)?;
    let mut holders: Vec<_> = causes.iter().map(|cause| describe::holder(history, rule, cause)).collect();
    loading::set_aside(history, rule, &causes, &mut holders);
    if let Some(newest) = newest {
        newest.complete(history, &causes, &mut holders, cancel)?;
    }
    let unbroken = newest
        .filter(|newest| !newest.site_ids.is_empty())
        .map(|newest| try_collect(newest.batches()?.iter().map(|batch| batch.renumbered(&history.newest_ids))));
    makers::credit(history, rule, unbroken.transpose()?.as_ref().unwrap_or(&history.batches), &causes, &mut holders)?;
    Holder::sort(&mut holders);
    if history.len() == 2 {
        leave_out_what_moved(history, &mut holders);
        Holder::sort(&mut holders);
    }
    Ok(Growth { holders, floor })
}

/// Two heaps cannot show which objects only changed path. So the holders together get no more of a class than the
/// whole heap gained.
fn leave_out_what_moved(history: &History, holders: &mut Vec<Holder>) {
    let table = history.table();
    let mut left = FxHashMap::<&str, i64>::default();
    for path in table.ids().filter(|&path| !history.is_constant(path)) {
        *left.entry(&table.class(path).name).or_default() += Rule::ONCE.gain(&history.series(path, Measure::Count));
    }
    for holder in holders {
        for class in holder.top_classes.iter_mut().filter(|class| class.count > 0) {
            let left = left.get_mut(class.name.as_str()).map_or(0, |left| std::mem::replace(left, *left - class.count));
            let moved = class.count - left.clamp(0, class.count);
            if moved > STRAY_OBJECTS {
                let bytes = (class.shallow_bytes as f64 * moved as f64 / class.count as f64).max(0.0);
                (class.count, class.shallow_bytes) = (class.count - moved, class.shallow_bytes - bytes as i64);
                holder.objects_per_cycle = (holder.objects_per_cycle - moved as f64).max(0.0);
                holder.bytes_per_cycle = (holder.bytes_per_cycle - bytes).max(0.0);
            }
        }
        holder.top_classes.retain(|class| class.count > 0 || class.shallow_bytes > 0);
        holder.top_classes.sort_by_key(|class| -class.shallow_bytes);
    }
}
