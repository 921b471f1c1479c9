//! Before Ruby 3.1, a dump says neither what a class's superclass is nor which classes are singleton classes. Both
//! follow from the references.

use super::addresses::NONE;
use super::records::Records;
use crate::Result;
use rustc_hash::{FxHashMap, FxHashSet};

/// Fills both in, unless the dump has them.
pub(super) fn infer(records: &mut Records) -> Result<()> {
    if records.modules.values().any(|module| module.superclass != NONE) {
        return Ok(());
    }
    let (singletons, superclass_is_first) = (singleton_classes(records)?, superclass_is_first(records));
    let mut modules = std::mem::take(&mut records.modules);
    for (&index, module) in &mut modules {
        let mut references = records.references(index).iter().copied();
        let superclass = match records.is_class(index) {
            true if superclass_is_first => references.next(),
            true => references.last(),
            // An included module's place refers to no other class.
            false => references.find(|&to| records.is_class(to) || records.is_proxy(to)),
        };
        module.superclass = superclass.unwrap_or(NONE);
        // Up to Ruby 2.7, a singleton class has the name of its object's real class.
        if singletons.contains(&index) {
            (module.skipped, module.name) = (true, None);
        }
    }
    records.modules = modules;
    Ok(())
}

/// A singleton class refers to its object, and has no name but its real class's. An ordinary class may refer to an
/// instance too, but that is no class, and the ordinary class has a singleton class of its own.
fn singleton_classes(records: &Records) -> Result<FxHashSet<u32>> {
    let own_instances = |class: u32| {
        let is_own = move |to: &u32| records.all.get(*to as usize).is_some_and(|object| object.class == class);
        records.references(class).iter().copied().filter(is_own)
    };
    let classes = || records.modules.keys().copied().filter(|&index| records.is_class(index));
    let (mut uses, mut with_singleton, mut singletons) =
        (FxHashMap::default(), FxHashSet::default(), FxHashSet::default());
    uses.try_reserve(records.modules.len())?;
    with_singleton.try_reserve(records.modules.len())?;
    singletons.try_reserve(records.modules.len())?;
    classes().filter_map(|class| records.module_name(class)).for_each(|name| *uses.entry(name).or_insert(0) += 1);
    with_singleton.extend(classes().flat_map(own_instances).filter(|&object| records.is_class(object)));
    singletons.extend(classes().filter(|&class| {
        let name = records.module_name(class);
        let is_its_object = |object| {
            records.is_class(object)
                || !with_singleton.contains(&class)
                || (name.is_none() && records.modules.contains_key(&object))
        };
        name.is_none_or(|name| uses[name] > 1) && own_instances(class).any(is_its_object)
    }));
    Ok(singletons)
}

/// Ruby 2.7 and 3.0 list a class's superclass first, and earlier ones last. That of `Object` is the place of `Kernel`.
fn superclass_is_first(records: &Records) -> bool {
    let starts_with_proxy = |index| records.references(index).first().is_some_and(|&to| records.is_proxy(to));
    records.named_object.iter().any(|&(index, _)| starts_with_proxy(index))
}
