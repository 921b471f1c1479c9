//! Gives a holder what the program's code says of its variable: whose it is, and where it is stored in.

use super::Program;
use crate::growth::Holder;

const SHOWN_STORES: usize = 3;
/// The lines that made most of a holder's bytes, which tell the code that ran from the code that could have.
const TELLING_SITES: usize = 20;

pub(super) fn read(holder: &mut Holder, program: &dyn Program) {
    let Some(place) = holder.traits.places.first() else { return };
    let saved = place.saved.iter().find_map(|reading| reading.variable_use.clone());
    let found = saved.or_else(|| program.variable_use(place, &holder.files())).unwrap_or_default();
    let sites = holder.allocation_sites.iter().take(TELLING_SITES);
    let ran = sites.flat_map(|it| it.allocated_in.iter().chain([&it.site])).chain(&holder.traits.entry_line);
    let ran: Vec<_> = ran.map(|site| program.shorten(site)).collect();
    let distance = |store: &String| ran.iter().filter_map(|site| lines_between(site, store)).min().unwrap_or(u32::MAX);
    let mut stores = found.stored_at.clone();
    stores.sort_by_cached_key(distance);
    let has_run = stores.first().is_some_and(|store| distance(store) == 0);
    stores.retain(|store| !has_run || distance(store) == 0);
    stores.truncate(SHOWN_STORES);
    // A library may make the entries of the app's own variable, but does not store them.
    if stores.is_empty() && found.library.as_deref() != Some("") && holder.traits.entry_line != holder.entry_site {
        stores
            .extend(holder.traits.entry_line.iter().map(|line| program.shorten(line)).filter(|it| !program.is_own(it)));
    }
    (holder.stored_at, holder.traits.variable_use) = (stores, found);
}

/// `None` unless they are in one file.
fn lines_between(one: &str, other: &str) -> Option<u32> {
    let ((file, line), (other_file, other_line)) = (one.rsplit_once(':')?, other.rsplit_once(':')?);
    (file == other_file).then_some(line.parse::<u32>().ok()?.abs_diff(other_line.parse().ok()?))
}
