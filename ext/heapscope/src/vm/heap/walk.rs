//! The breadth-first walk from the roots. It calls no Ruby method and allocates no Ruby object.
//!
//! Plain objects, Arrays, Hashes and Strings are most of a heap, and are read directly. For any other object, the
//! references that have a name are claimed first, and the GC's own marking then supplies the rest.

use super::capture::Capture;
use super::classes::{Classes, real_bytes};
use super::edges::Edges;
use super::layout::Layout;
use super::object::{Object, symbol_name};
use super::pages::Slots;
use super::pause::Pause;
use super::prepare::Prepared;
use super::roots::{self, VmRoots};
use super::{modules, threads};
use heapscope_core::heap::{ClassId, EdgeKind, Kind, LabelId, NodeId, RootKind};
use heapscope_core::{Error, Result, TryPush};
use magnus::rb_sys::AsRawValue;
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;
use rustc_hash::FxHashMap;

pub fn walk(pause: &Pause, prepared: &Prepared) -> Result<Capture> {
    let vm_roots = VmRoots::list()?;
    // SAFETY: it reads a field of the running thread.
    let thread = unsafe { rb_sys::rb_thread_current() };
    let scratch = prepared.values.as_raw();
    let (mut classes, mut finalizers) = (Classes::new(), Vec::new());
    let slots = Slots::new(pause, |object| {
        if roots::looks_like_finalizers(object) {
            finalizers.try_push(object)?;
        }
        let class = classes.index_of(object)?;
        Ok((!classes.entries[class].own || object.value() == thread) && object.value() != scratch)
    })?;
    let mut edges = Edges::new(slots)?;

    let lost = || Error::Inconsistent("the calling thread is not on the heap".into());
    let values = edges.slots.object(scratch).ok_or_else(lost)?;
    roots::add_named(&mut edges, prepared, values)?;
    vm_roots.add_to(&mut edges)?;
    let caller = edges.slots.node(thread).ok_or_else(lost)?;

    let mut class_ids = Vec::new();
    class_ids.try_reserve_exact(classes.entries.len())?;
    class_ids.resize(classes.entries.len(), None);
    let mut walk = Walk {
        edges,
        classes,
        class_ids,
        caller,
        next: NodeId(0),
        references: Vec::new(),
        members: FxHashMap::default(),
    };
    walk.drain()?;
    finalizers.retain(|&list| walk.edges.slots.is_unseen(list));
    finalizers.iter().try_for_each(|list| roots::add(&mut walk.edges, RootKind::Vm, "finalizers", list.value()))?;
    walk.drain()?;

    let Edges { builder, slots, .. } = walk.edges;
    Ok(Capture { addresses: slots.into_addresses(), heap: builder.finish()?, caller })
}

struct Walk {
    edges: Edges,
    classes: Classes,
    /// For each of the classes' entries, its id in the graph once an instance has been reached.
    class_ids: Vec<Option<ClassId>>,
    caller: NodeId,
    next: NodeId,
    references: Vec<Object>,
    /// The labels of each Struct class's members.
    members: FxHashMap<usize, Vec<LabelId>>,
}

impl Walk {
    fn drain(&mut self) -> Result<()> {
        while let Some(object) = self.edges.slots.queued(self.next) {
            let index = self.classes.index_of(object)?;
            let class = &self.classes.entries[index].class;
            let kind = class.kind;
            let id = *self.class_ids[index].get_or_insert_with(|| self.edges.builder.class(&class.name, kind));
            let mut bytes = real_bytes(object, kind);
            let length = match self.read_directly(object)? {
                Some(length) => length,
                None => self.read_through_gc(object, kind, index, &mut bytes)?,
            };
            self.edges.add_class(object)?;
            self.edges.builder.object(id, bytes, length)?;
            self.next.0 += 1;
        }
        Ok(())
    }

    /// Returns the object's length, or `None` if it may have references that this does not know of.
    #[inline]
    fn read_directly(&mut self, object: Object) -> Result<Option<u64>> {
        let edges = &mut self.edges;
        Ok(Some(match object.ty() {
            RUBY_T_OBJECT if object.class_value() != 0 => edges.variables(object, Edges::add)?,
            RUBY_T_STRING if !object.may_share() && !object.may_have_ivars() => object.string_len() as u64,
            RUBY_T_ARRAY if !object.may_share() && !object.may_have_ivars() => elements(edges, object, Edges::add)?,
            RUBY_T_HASH if !object.may_have_ivars() => {
                let Some(default) = Layout::get().hash_default else { return Ok(None) };
                edges.add(edges.unnamed.internal, object.words()[default])?;
                entries(edges, object, Edges::add)?
            }
            _ => return Ok(None),
        }))
    }

    /// Returns the object's length.
    fn read_through_gc(&mut self, object: Object, kind: Kind, class: usize, bytes: &mut u64) -> Result<u64> {
        let Self { edges, references, .. } = self;
        let (layout, unnamed) = (Layout::get(), edges.unnamed);
        references.clear();
        // Ruby 4.0 keeps many objects' variables in a separate object. Their owner has the edges, with names.
        if cfg!(ruby_lt_4_0) || object.imemo_name() != Some(c"fields") {
            object.references(references)?;
        }
        edges.cover(object.value())?;
        edges.cover(object.class_value())?;
        let claim_visible = |edges: &mut Edges, label, value| {
            // A thread's hidden field is its table of variables, which `claim_thread` takes apart.
            if kind == Kind::Thread && label == unnamed.internal { Ok(()) } else { edges.claim(label, value) }
        };
        let variables = edges.variables(object, claim_visible)?;

        let mut rest = unnamed.internal;
        let length = match kind {
            Kind::String => Some(object.string_len() as u64),
            Kind::Array => Some(elements(edges, object, Edges::claim)?),
            Kind::Hash => Some(entries(edges, object, Edges::claim)?),
            Kind::Object => {
                claim_members(edges, object, &mut self.members, class)?;
                Some(variables)
            }
            Kind::Module => {
                if let Some(name) = object.module_name() {
                    edges.builder.name_module(self.next, &name);
                }
                Some(variables + modules::claim_definitions(edges, object, references)?)
            }
            Kind::Thread | Kind::Fiber => {
                let held = match kind {
                    Kind::Thread => threads::claim_thread(edges, object, self.next == self.caller, references)?,
                    _ => threads::claim_fiber(edges, object, references)?,
                };
                (rest, *bytes) = (unnamed.stack, *bytes + held.bytes);
                Some(held.count)
            }
            Kind::Scope | Kind::Block | Kind::Native => {
                let captured = layout
                    .scopes
                    .filter(|_| kind == Kind::Scope)
                    .into_iter()
                    .flat_map(|scopes| scopes.captured(object));
                captured.into_iter().try_for_each(|(name, value)| edges.claim_named(EdgeKind::Local, name, value))?;
                layout.receiver(object).map_or(Ok(()), |receiver| edges.claim(unnamed.receiver, receiver))?;
                for scope in references.iter().filter(|&&to| to != object && to.imemo_name() == Some(c"env")) {
                    edges.claim(unnamed.binding, scope.value())?;
                }
                let size = object.set_size();
                if size.is_some() {
                    rest = unnamed.element;
                }
                if kind == Kind::Native { size } else { Some(0) }
            }
            Kind::Code | Kind::Cache => Some(0),
        };
        let others = edges.add_rest(references, rest)?;
        Ok(length.unwrap_or(variables + others))
    }
}

#[inline]
fn elements(edges: &mut Edges, array: Object, write: impl Fn(&mut Edges, LabelId, VALUE) -> Result<()>) -> Result<u64> {
    let label = edges.unnamed.element;
    array.elements().iter().try_for_each(|&element| write(edges, label, element))?;
    Ok(array.elements().len() as u64)
}

#[inline]
fn entries(edges: &mut Edges, hash: Object, write: impl Fn(&mut Edges, LabelId, VALUE) -> Result<()>) -> Result<u64> {
    let (unnamed, mut count) = (edges.unnamed, 0);
    hash.each_entry(|key, value| {
        count += 1;
        write(edges, unnamed.element, value)?;
        write(edges, unnamed.key, key)
    })?;
    Ok(count)
}

fn claim_members(
    edges: &mut Edges,
    object: Object,
    known: &mut FxHashMap<usize, Vec<LabelId>>,
    class: usize,
) -> Result<()> {
    if object.ty() != RUBY_T_STRUCT {
        return Ok(());
    }
    if !known.contains_key(&class) {
        known.try_reserve(1)?;
        known.insert(class, member_labels(edges, object)?);
    }
    known[&class].iter().zip(object.members()).try_for_each(|(&label, value)| edges.claim(label, value))
}

/// `rb_struct_members` can raise, and writes to a subclass, so this looks for the list itself.
fn member_labels(edges: &mut Edges, object: Object) -> Result<Vec<LabelId>> {
    for class in object.real_class().into_iter().flat_map(|class| std::iter::once(class).chain(class.ancestors())) {
        if let Some(members) = class.hidden_field(Layout::get().members_field)? {
            // SAFETY: the Array keeps its Symbols alive.
            let names = members.elements().iter().map(|&member| unsafe { symbol_name(member) });
            return Ok(names
                .map(|name| name.map_or(edges.unnamed.internal, |name| edges.builder.label(EdgeKind::Member, &name)))
                .collect());
        }
    }
    Ok(Vec::new())
}
