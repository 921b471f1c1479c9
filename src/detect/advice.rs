//! Keeps advice from sending the user into state that is not theirs, which can crash Ruby when it is changed.

use super::Evidence;
use crate::growth::{Holder, Owner};

/// `own` is the advice for a holder in the app's own code.
pub(crate) fn safely(evidence: &Evidence, holder: &Holder, own: String) -> String {
    let variable = &holder.traits.variable;
    let feeder = || {
        let site = holder.main_site().map(|site| evidence.program.shorten(site));
        site.map_or("the call that feeds it".into(), |site| format!("{site}, which feeds it"))
    };
    if holder.traits.is_rubys {
        return format!(
            "Ruby itself keeps {variable}. Change {}, to add to it once or to undo what it adds.",
            feeder()
        );
    }
    let Some(Owner { name, constant, is_inside, held_in }) = &holder.traits.owner else { return own };
    let writer = holder.traits.variable_use.library.clone().filter(|_| !is_inside);
    let library = match writer.or_else(|| evidence.program.library_of(constant)) {
        None if *is_inside => "its library".into(),
        None if name != "Object" => {
            return format!(
                "{own} If a gem's code writes {variable}, leave it alone and change your calls to that gem."
            );
        }
        Some(library) if !library.is_empty() => library,
        _ if *is_inside => "its C code".into(),
        _ => return own,
    };
    let state = if *is_inside { format!("What this {name} keeps inside") } else { variable.clone() };
    let is_apps = |constant: &&String| evidence.program.library_of(constant).is_some_and(|it| it.is_empty());
    let renew = held_in.as_ref().filter(is_apps);
    let renew = renew.map_or(String::new(), |_| format!(", or replace this {name} with a new one now and then"));
    let report = suspects(evidence, holder)
        .map_or(String::new(), |lines| format!(" If that call is right, the fault is in a gem: read {lines}."));
    format!("{state} is private to {library}, so leave it alone. Change {}{renew}.{report}", feeder())
}

/// The gem that keeps a list may not be the one that fills it.
fn suspects(evidence: &Evidence, holder: &Holder) -> Option<String> {
    let store = holder.stored_at.first()?;
    let maker = holder.allocation_sites.first().and_then(|share| share.allocated_in.as_ref());
    let file = |site: &str| site.rsplit_once(':').map(|(file, _)| file.to_string());
    let maker = maker.map(|site| evidence.program.shorten(site)).filter(|site| file(site) != file(store));
    let maker = maker.map_or(String::new(), |site| format!(", and {site}, which makes much of what they hold"));
    Some(format!("{store}, which stores the entries{maker}"))
}

/// No variable of the program's has the block of a TracePoint that is on, so there is none to drop.
pub(super) fn for_blocks(holder: &Holder, own: &str) -> String {
    let is_hook = holder.path.ends_with("<enabled TracePoint>");
    match &holder.traits.variable_use.blocks_at {
        _ if is_hook => "Call disable on each TracePoint when its work is done, or give enable a block.".into(),
        Some(site) => format!("{own} The block is written at {site}."),
        None => own.into(),
    }
}
