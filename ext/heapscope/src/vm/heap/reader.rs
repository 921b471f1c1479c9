//! Reads one object's edges and length.
//!
//! Plain objects, Structs, Arrays, Hashes and Strings are most of a heap, and are read directly. For any other, the
//! references that have a name are claimed first, and the GC's own marking then supplies the rest. The contents of a
//! collection are never listed, since there may be millions.

use super::edges::{Edges, Held};
use super::layout::Layout;
use super::members::Members;
use super::object::Object;
use super::references::Variables;
use super::stack_note::{self, StackNote};
use super::{attributes, modules, threads};
use heapscope_core::Result;
use heapscope_core::heap::{EdgeKind, Kind, Label, LabelId, Sink};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;

pub struct Reader<'a> {
    /// The capturing thread.
    caller: VALUE,
    notes: Option<&'a [StackNote]>,
    references: Vec<Object>,
    members: Members,
}

impl<'a> Reader<'a> {
    pub fn new(caller: VALUE, notes: Option<&'a [StackNote]>) -> Self {
        Self { caller, notes, references: Vec::new(), members: Members::default() }
    }

    /// Writes every edge but the one to the object's class.
    #[inline]
    pub fn read<S: Sink>(&mut self, edges: &mut Edges<S>, object: Object, kind: Kind) -> Result<Held> {
        let variables = object.variables();
        match read_directly(edges, object, variables, &mut self.members)? {
            Some(length) => Ok(Held { length, table_bytes: 0 }),
            None => self.read_through_gc(edges, object, variables, kind),
        }
    }

    fn read_through_gc<S: Sink>(
        &mut self,
        edges: &mut Edges<S>,
        object: Object,
        variables: Variables,
        kind: Kind,
    ) -> Result<Held> {
        let (references, unnamed) = (&mut self.references, edges.unnamed);
        references.clear();
        edges.cover(object.value())?;
        edges.cover(object.class_value())?;
        let listed = edges.variables(variables, |edges, label, value| {
            // A thread's hidden field is its table of variables, which `claim_thread` takes apart.
            if kind == Kind::Thread && label == unnamed.internal { Ok(()) } else { edges.claim(label, value) }
        })?;
        let (mut held, mut rest) = (Held::default(), unnamed.internal);
        let has_named_all = listed.is_some() && object.class_value() != 0;
        if let Some(length) = read_collection(edges, object, has_named_all, references)? {
            edges.add_rest(references, rest)?;
            return Ok(Held { length, ..held });
        }
        if listed.is_none() {
            fields_of(object)?.map_or(Ok(()), |fields| fields.references(references))?;
        }
        if kind == Kind::Native {
            return read_native(edges, object, references, listed);
        }
        // Ruby 4.0 keeps many objects' variables in a separate object. Their owner has the edges, with names.
        if cfg!(ruby_lt_4_0) || !is_fields(object) {
            object.references(references)?;
        }
        let variables = listed.unwrap_or(variables.count as u64);
        match kind {
            Kind::String => held.length = object.string_len() as u64,
            Kind::Array => held.length = elements(edges, object, Edges::claim)?,
            Kind::Hash => held.length = entries(edges, object, Edges::claim)?,
            Kind::Module => held.length = variables + modules::claim_definitions(edges, object, references)?,
            Kind::Object => {
                self.members.write(edges, object, Edges::claim)?;
                held.length = variables;
            }
            Kind::Thread => {
                self.notes.map_or(Ok(()), |notes| stack_note::claim(edges, object, notes))?;
                let names_frames = self.notes.is_none() && object.value() != self.caller;
                held = threads::claim_thread(edges, object, names_frames, references)?;
                rest = unnamed.stack;
            }
            Kind::Fiber => {
                held = threads::claim_fiber(edges, object, references)?;
                rest = unnamed.stack;
            }
            Kind::Scope | Kind::Block => claim_closure(edges, object, references)?,
            Kind::Code if object.imemo_name() == Some(c"iseq") => return read_code(edges, object, references),
            Kind::Code | Kind::Cache | Kind::Native => {}
        }
        edges.add_rest(references, rest)?;
        Ok(held)
    }
}

/// The separate object in which Ruby 4.0 may keep its variables.
fn fields_of(object: Object) -> Result<Option<Object>> {
    let mut fields = None;
    if cfg!(ruby_gte_4_0) {
        object.each_reference(|reference| {
            fields = fields.or(is_fields(reference).then_some(reference));
            Ok(())
        })?;
    }
    Ok(fields)
}

fn is_fields(object: Object) -> bool {
    object.imemo_name() == Some(c"fields")
}

/// For an Array or Hash that shares its buffer or has variables. Writes its contents, leaves its other references in
/// `rest`, and returns its length. `None` for any other object, and if its other references cannot be told.
fn read_collection<S: Sink>(
    edges: &mut Edges<S>,
    object: Object,
    has_named_all: bool,
    rest: &mut Vec<Object>,
) -> Result<Option<u64>> {
    let length = match (object.ty(), Layout::get().hash_default) {
        // The GC marks the buffer's owner in place of the elements.
        (RUBY_T_ARRAY, _) if object.may_share() => {
            object.references(rest)?;
            return elements(edges, object, Edges::add).map(Some);
        }
        (RUBY_T_ARRAY, _) if has_named_all => elements(edges, object, Edges::add)?,
        (RUBY_T_HASH, Some(default)) if has_named_all => {
            rest.extend(edges.slots.object(object.words()[default]));
            entries(edges, object, Edges::add)?
        }
        _ => return Ok(None),
    };
    rest.extend(fields_of(object)?);
    Ok(Some(length))
}

/// Returns the object's length, or `None` if it may have references that this does not know of.
#[inline]
fn read_directly<S: Sink>(
    edges: &mut Edges<S>,
    object: Object,
    variables: Variables,
    members: &mut Members,
) -> Result<Option<u64>> {
    Ok(Some(match object.ty() {
        RUBY_T_OBJECT if object.class_value() != 0 => return edges.variables(variables, Edges::add),
        RUBY_T_STRING if !object.may_share() && !variables.may_exist() => object.string_len() as u64,
        RUBY_T_ARRAY if !object.may_share() && !variables.may_exist() => elements(edges, object, Edges::add)?,
        RUBY_T_STRUCT if !variables.may_exist() => return Ok(members.write(edges, object, Edges::add)?.then_some(0)),
        RUBY_T_HASH if !variables.may_exist() => {
            let Some(default) = Layout::get().hash_default else { return Ok(None) };
            edges.add(edges.unnamed.internal, object.words()[default])?;
            entries(edges, object, Edges::add)?
        }
        _ => return Ok(None),
    }))
}

#[inline]
fn elements<S: Sink>(
    edges: &mut Edges<S>,
    array: Object,
    write: impl Fn(&mut Edges<S>, LabelId, VALUE) -> Result<()>,
) -> Result<u64> {
    array.elements().iter().try_fold(0, |count, &element| Ok(count + entry(edges, element, &write)?))
}

/// Writes an element or value, and gives what it adds to the length. One of heapscope's own objects gets no edge and
/// adds nothing, so a list of snapshots is no leak.
#[inline]
fn entry<S: Sink>(
    edges: &mut Edges<S>,
    value: VALUE,
    write: impl Fn(&mut Edges<S>, LabelId, VALUE) -> Result<()>,
) -> Result<u64> {
    let before = edges.sink.edge_count();
    write(edges, edges.unnamed.element, value)?;
    Ok(u64::from(rb_sys::SPECIAL_CONST_P(value) || edges.sink.edge_count() > before))
}

#[inline]
fn entries<S: Sink>(
    edges: &mut Edges<S>,
    hash: Object,
    write: impl Fn(&mut Edges<S>, LabelId, VALUE) -> Result<()>,
) -> Result<u64> {
    let (unnamed, mut count) = (edges.unnamed, 0);
    hash.each_entry(|key, value| {
        count += entry(edges, value, &write)?;
        write(edges, unnamed.key, key)
    })?;
    Ok(count)
}

/// A scope's variables, the `self` of a Proc, Binding or Method, and the scope that any of them captured.
fn claim_closure<S: Sink>(edges: &mut Edges<S>, object: Object, references: &[Object]) -> Result<()> {
    let layout = Layout::get();
    if let Some(scopes) = layout.scopes {
        for (name, value) in scopes.captured(object) {
            if name == layout.value && !rb_sys::SPECIAL_CONST_P(value) {
                // A path takes the first of two edges, and the block still has its variable.
                if let Some(attribute) = attributes::name(&edges.slots, scopes, object, references)? {
                    let label = edges.sink.label(EdgeKind::Member, &attribute)?;
                    edges.add(label, value)?;
                }
            }
            edges.claim_named(EdgeKind::Local, name, value)?;
        }
    }
    if let Some(receiver) = layout.receiver(object) {
        edges.claim(edges.unnamed.receiver, receiver)?;
    }
    let mut scopes = references.iter().filter(|&&scope| scope != object && scope.imemo_name() == Some(c"env"));
    scopes.try_for_each(|scope| edges.claim(edges.unnamed.binding, scope.value()))
}

/// An instruction sequence's own references, and then YJIT's. The TracePoints that target it are marked last of all.
fn read_code<S: Sink>(edges: &mut Edges<S>, code: Object, references: &[Object]) -> Result<Held> {
    if let Some(files) = &mut edges.files {
        files.define_code(&mut edges.sink, &edges.slots, code)?;
    }
    let start = Label::jit_start(code, references, |it| matches!(it.ty(), RUBY_T_STRING | RUBY_T_ARRAY));
    let (own, compiled) = references.split_at(start);
    edges.add_rest(own, edges.unnamed.internal)?;
    for reference in compiled.iter().filter(|&&reference| reference != code) {
        let is_hook = reference.data_type_name() == Some(c"tracepoint");
        edges.add(if is_hook { edges.unnamed.internal } else { edges.unnamed.jit }, reference.value())?;
    }
    Ok(Held::default())
}

/// Its length is its variables and its other references. Variables that were not `listed` are among the latter, or in
/// `references` if they are kept apart.
fn read_native<S: Sink>(
    edges: &mut Edges<S>,
    object: Object,
    references: &mut Vec<Object>,
    listed: Option<u64>,
) -> Result<Held> {
    let variables = listed.map_or_else(|| edges.add_unclaimed(references, edges.unnamed.internal), Ok)?;
    if object.data_type_name() == Some(c"binding") {
        object.references(references)?;
        claim_closure(edges, object, references)?;
    }
    let length = match Layout::get().set_size(object) {
        Some(size) => edges.add_rest_of(object, edges.unnamed.element).map(|_| size)?,
        None => variables + edges.add_rest_of(object, edges.unnamed.internal)?,
    };
    Ok(Held { length, table_bytes: 0 })
}
