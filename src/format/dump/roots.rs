//! Where the walk of a dump starts.

use super::form::Role;
use super::records::Records;
use crate::heap::{Kind, RootKind};
use crate::{Result, TryPush, try_collect};

/// The size of a thread that has a stack of its own is far above this.
const MAX_BARE_THREAD_BYTES: u64 = 4096;

/// Lists each root's kind, name and record, the named ones first.
///
/// Of the modules only `Object` is one. The rest hang on its constants, so a class that lost its constant is
/// garbage, or is retained by whatever still holds it.
pub(super) fn list(records: &Records) -> Result<Vec<(RootKind, &str, u32)>> {
    let mut roots = Vec::from_iter(records.object_class().map(|(record, _)| (RootKind::Module, "Object", record)));
    for (name, references) in &records.roots {
        for &record in references {
            let (kind, name) = match name.as_str() {
                "machine_context" => (RootKind::CallerStack, "machine_context"),
                "global_symbols" => (RootKind::Vm, "symbols"),
                "global_tbl" => (RootKind::Global, "<global>"),
                other => (RootKind::Vm, other),
            };
            roots.try_push((kind, name, record))?;
            if name == "vm" && records.form(record).is_some_and(|form| form.role == Role::Ractor) {
                add_threads(records, record, &mut roots)?;
            }
        }
    }
    if !roots.iter().any(|root| root.0 == RootKind::Thread) {
        add_threads_of_vm(records, &mut roots)?;
    }
    // The order of the VM's own roots tells them apart, so it is kept.
    let mut order = try_collect(0..roots.len())?;
    order
        .sort_unstable_by_key(|&at| (roots[at].0, if roots[at].0 == RootKind::Vm { at } else { roots[at].2 as usize }));
    try_collect(order.into_iter().map(|at| roots[at]))
}

/// A Ractor refers to its living threads. Only the main one has its stack outside the VM's count.
fn add_threads(records: &Records, ractor: u32, roots: &mut Vec<(RootKind, &str, u32)>) -> Result<()> {
    let is_thread = |record: &&u32| records.form(**record).is_some_and(|form| form.kind == Kind::Thread);
    records.references(ractor).iter().filter(is_thread).try_for_each(|&thread| {
        let name = if records.bytes(thread) < MAX_BARE_THREAD_BYTES { "Thread.main" } else { "Thread.list[*]" };
        roots.try_push((RootKind::Thread, name, thread))
    })
}

/// Before Ruby 3.0 there is no Ractor. The VM itself refers to the living threads, and to the main one first.
fn add_threads_of_vm(records: &Records, roots: &mut Vec<(RootKind, &str, u32)>) -> Result<()> {
    let held = records.roots.iter().filter(|(name, _)| name == "vm").flat_map(|(_, references)| references);
    let threads = held.filter(|&&record| records.form(record).is_some_and(|form| form.kind == Kind::Thread));
    threads.enumerate().try_for_each(|(position, &thread)| {
        roots.try_push((RootKind::Thread, if position == 0 { "Thread.main" } else { "Thread.list[*]" }, thread))
    })
}

/// The VM counts a thread's whole stack, a whole number of pages that are mostly never touched.
pub(super) fn without_stack(thread_bytes: u64) -> u64 {
    thread_bytes % MAX_BARE_THREAD_BYTES
}
