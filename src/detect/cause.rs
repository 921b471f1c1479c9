//! The causes that a holder's entries, or its place in the VM, make plain.

use super::{Evidence, advice};
use crate::growth::{Holder, Store};
use crate::heap::{Entries, EntryState};

/// A hypothesis, and what to do about it.
pub(super) type Cause = (String, String);

pub(super) fn plain(evidence: &Evidence, holder: &Holder) -> Option<Cause> {
    let keys = || of_entries(holder).map(|(hypothesis, own)| (hypothesis, advice::safely(evidence, holder, own)));
    of_store(evidence, holder).or_else(keys)
}

fn of_store(evidence: &Evidence, holder: &Holder) -> Option<Cause> {
    let line = |share: Option<&str>| share.map_or("the code".into(), |site| evidence.program.shorten(site));
    let maker = line(holder.main_site());
    Some(match holder.traits.store? {
        Store::Symbols => (
            "New Symbols are made from data. Ruby never frees one that has named a method, a variable or a constant."
                .into(),
            format!("Change {maker} to keep its data in a Hash, and not in names that it defines or sets."),
        ),
        Store::Finalizers => {
            let definer = line(holder.traits.block_line.as_deref());
            (
                "Finalizers pile up with the objects that they captured. One that holds its own object keeps that \
                 alive, and so never runs."
                    .into(),
                format!(
                    "Make the finalizer of {definer} in a class method, where neither its self nor a local variable \
                     is the object."
                ),
            )
        }
        Store::Definitions => (
            format!("Methods, constants or variables are defined on {} under new names, and kept.", holder.path),
            format!("Change {maker}, so that it defines each once and uses it again."),
        ),
    })
}

fn of_entries(holder: &Holder) -> Option<Cause> {
    let (variable, lone) = (&holder.traits.variable, holder.traits.lone_keys.as_ref());
    let Some(Entries { state, are_keys, class }) = &holder.traits.variable_use.entries else {
        let hypothesis = format!("Its keys are {} objects that nothing else holds, so it alone keeps them.", lone?);
        return Some((hypothesis, format!("Delete each key from {variable} when its work is done, or bound it.")));
    };
    let (what, when) = match state {
        EntryState::FinishedThreads => ("threads that have finished", "thread ends"),
        EntryState::FinishedFibers => ("fibers that have finished", "fiber ends"),
        EntryState::ClosedIos => ("IOs that are closed", "IO is closed"),
        EntryState::ByIdentity => {
            let lost = lone.map_or("", |_| " Nothing else holds them, so no lookup can find those entries again.");
            return Some((
                format!(
                    "Its keys are {class} objects that are compared by identity, so each new one adds an entry.{lost}"
                ),
                format!("Key {variable} by a value that repeats, or delete each key when its work is done."),
            ));
        }
    };
    Some((
        format!("Its {} are {what}, and they are never removed.", if *are_keys { "keys" } else { "entries" }),
        format!("Delete each entry from {variable} when its {when}."),
    ))
}
