//! Keeps advice from sending the user into a library's private state, which can crash Ruby when it is changed.

use super::Evidence;
use crate::growth::Holder;

/// `own` is the advice for a holder in the app's own code.
pub(super) fn safely(evidence: &Evidence, holder: &Holder, own: String) -> String {
    let Some(owner) = &holder.traits.owner else { return own };
    let library = match evidence.program.library_of(&owner.constant) {
        None if owner.is_inside => "its library".into(),
        None if owner.name != "Object" => {
            return format!(
                "{own} But if a gem defines {}, leave its state alone and change your calls to it.",
                owner.name
            );
        }
        Some(library) if !library.is_empty() => library,
        _ => return own,
    };
    let (name, variable) = (&owner.name, &holder.traits.variable);
    let state = if owner.is_inside { format!("What this {name} keeps inside") } else { variable.clone() };
    let site = holder.entry_site.as_ref().or(holder.allocation_sites.first().map(|share| &share.site));
    let feeder =
        site.map_or("the call that feeds it".into(), |it| format!("{}, which feeds it", evidence.program.shorten(it)));
    let renew =
        if owner.is_module { String::new() } else { format!(", or end this {name} and start a new one now and then") };
    format!("{state} is private to {library}, so leave it alone. Change {feeder}{renew}.")
}
