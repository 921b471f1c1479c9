//! The edges of a class or module: its constants and its own methods.

use super::edges::Edges;
use super::layout::Layout;
use super::object::Object;
use super::prefetch;
use super::slots::Slots;
use heapscope_core::heap::{EdgeKind, Sink};
use heapscope_core::{Result, TryPush};
use rb_sys::ID;
use rb_sys::ruby_value_type::RUBY_T_ICLASS;

/// Words of a method entry's slot. With any other layout, no entry would have the module as its owner.
const METHOD_NAME: usize = 3;
const METHOD_OWNER: usize = 4;

/// Returns the number of constants and methods. `references` are the module's.
pub fn claim_definitions<S: Sink>(edges: &mut Edges<S>, module: Object, references: &[Object]) -> Result<u64> {
    let mut constants = 0;
    Layout::get().each_constant(module, |name, value, entry| {
        constants += 1;
        let before = edges.sink.edge_count();
        edges.claim_named(EdgeKind::Constant, name, value)?;
        let Some(files) = edges.files.as_mut().filter(|_| edges.sink.edge_count() > before) else { return Ok(()) };
        // SAFETY: it is the constant's entry.
        unsafe { files.define_constant(&mut edges.sink, &edges.slots, entry) }
    })?;
    let methods = own_methods(module, references)?;
    methods.iter().try_for_each(|method| edges.claim(edges.unnamed.method, method.entry.value()))?;
    Ok(constants + methods.len() as u64)
}

pub struct Method {
    pub name: ID,
    entry: Object,
}

impl Method {
    /// The method and the module that defines it, if the object is a method entry.
    pub fn with_owner(slots: &Slots, entry: Object) -> Option<(Self, Object)> {
        let words = (entry.imemo_name() == Some(c"ment")).then(|| entry.words())?;
        let owner = slots.object(words[METHOD_OWNER]).filter(|owner| owner.is_module())?;
        Some((Self { name: words[METHOD_NAME] as ID, entry }, owner))
    }
}

/// A class also refers to the inherited entries in its call caches, which have another owner.
pub fn own_methods(module: Object, references: &[Object]) -> Result<Vec<Method>> {
    prefetch::word_of_each(references, METHOD_OWNER);
    // `prepend` moves a module's methods to a proxy among its ancestors.
    let mut moved = Vec::new();
    let mut proxies = module.lineage().skip(1).take_while(|ancestor| ancestor.ty() == RUBY_T_ICLASS);
    if let Some(origin) = proxies.find(|proxy| proxy.class_value() == module.value()) {
        origin.references(&mut moved)?;
    }

    let mut methods = Vec::new();
    for &entry in references.iter().chain(&moved) {
        if entry.words()[METHOD_OWNER] == module.value() && entry.imemo_name() == Some(c"ment") {
            methods.try_push(Method { name: entry.words()[METHOD_NAME] as ID, entry })?;
        }
    }
    methods.sort_unstable_by_key(|method| method.name);
    methods.dedup_by_key(|method| method.name);
    Ok(methods)
}
