//! Writes the edges of the object being visited, and queues the objects that they lead to.

use super::files::Files;
use super::literals::Literals;
use super::memo::Memo;
use super::object::{Object, id_name};
use super::references::Variables;
use super::slots::Slots;
use heapscope_core::heap::{EdgeKind, Label, LabelId, Sink, SlotId};
use heapscope_core::{Result, TryPush};
use rb_sys::{ID, VALUE};

/// Up to this many covered references, comparing with each is quicker than a sort and a search.
const FEW_COVERED: usize = 8;

/// The labels of the edge kinds that have no name.
#[derive(Clone, Copy)]
pub struct Unnamed {
    pub element: LabelId,
    pub key: LabelId,
    pub binding: LabelId,
    pub receiver: LabelId,
    pub method: LabelId,
    pub class: LabelId,
    pub stack: LabelId,
    pub machine_stack: LabelId,
    pub internal: LabelId,
    pub jit: LabelId,
}

/// What reading an object found, besides its edges.
#[derive(Default)]
pub struct Held {
    pub length: u64,
    /// The size of the hidden tables that count as part of it.
    pub table_bytes: u64,
}

pub struct Edges<S> {
    pub sink: S,
    pub slots: Slots,
    pub unnamed: Unnamed,
    /// `None` unless the heap is to know its libraries.
    pub files: Option<Files>,
    /// `None` if the keys get their names after the walk.
    literals: Option<Literals>,
    labels: Memo<(ID, EdgeKind), LabelId>,
    /// The references of the object being visited that are accounted for.
    covered: Vec<VALUE>,
    last_class: (VALUE, Option<SlotId>),
}

impl<S: Sink> Edges<S> {
    pub fn new(slots: Slots, mut sink: S, files: Option<Files>, literals: Option<Literals>) -> Result<Self> {
        let mut label = |kind| sink.label(kind, "");
        let unnamed = Unnamed {
            element: label(EdgeKind::Element)?,
            key: label(EdgeKind::Key)?,
            binding: label(EdgeKind::Binding)?,
            receiver: label(EdgeKind::Receiver)?,
            method: label(EdgeKind::Method)?,
            class: label(EdgeKind::Class)?,
            stack: label(EdgeKind::Stack)?,
            internal: label(EdgeKind::Internal)?,
            machine_stack: sink.label(EdgeKind::Stack, Label::MACHINE_STACK)?,
            jit: sink.label(EdgeKind::Internal, Label::JIT)?,
        };
        Ok(Self {
            sink,
            slots,
            unnamed,
            files,
            literals,
            labels: Memo::default(),
            covered: Vec::new(),
            last_class: (0, None),
        })
    }

    /// For an object whose references are all known, so that [`Self::add_rest`] is not called.
    #[inline(always)]
    pub fn add(&mut self, label: LabelId, to: VALUE) -> Result<()> {
        let Some(slot) = self.slots.reach(to) else { return Ok(()) };
        self.sink.edge(label, slot)
    }

    #[inline]
    pub fn add_class(&mut self, object: Object) -> Result<()> {
        let class = object.class_value();
        if self.last_class.0 != class {
            self.last_class = (class, self.slots.reach(class));
        }
        self.last_class.1.map_or(Ok(()), |slot| self.sink.edge(self.unnamed.class, slot))
    }

    /// Adds an edge that [`Self::add_rest`] will not repeat.
    #[inline]
    pub fn claim(&mut self, label: LabelId, to: VALUE) -> Result<()> {
        self.cover(to)?;
        self.add(label, to)
    }

    pub fn claim_named(&mut self, kind: EdgeKind, name: ID, to: VALUE) -> Result<()> {
        if rb_sys::SPECIAL_CONST_P(to) {
            return Ok(());
        }
        let label = self.label(kind, name)?;
        if label == self.unnamed.internal { Ok(()) } else { self.claim(label, to) }
    }

    /// Keeps [`Self::add_rest`] from adding an edge to this object.
    #[inline]
    pub fn cover(&mut self, value: VALUE) -> Result<()> {
        if rb_sys::SPECIAL_CONST_P(value) { Ok(()) } else { self.covered.try_push(value) }
    }

    /// Ends an object: adds the references that were not claimed, and returns how many they are.
    pub fn add_rest(&mut self, references: &[Object], label: LabelId) -> Result<u64> {
        self.add_unclaimed(references, label).inspect(|_| self.covered.clear())
    }

    /// The same for all that the GC would mark from the object, which may be too much to list.
    pub fn add_rest_of(&mut self, object: Object, label: LabelId) -> Result<u64> {
        let mut count = 0;
        self.sort_covered();
        object.each_reference(|reference| self.add_uncovered(label, reference).map(|added| count += added))?;
        self.covered.clear();
        Ok(count)
    }

    /// Adds some of those references, and does not end the object.
    #[inline]
    pub fn add_unclaimed(&mut self, references: &[Object], label: LabelId) -> Result<u64> {
        self.sort_covered();
        references.iter().try_fold(0, |count, &reference| Ok(count + self.add_uncovered(label, reference)?))
    }

    #[inline]
    fn sort_covered(&mut self) {
        if self.covered.len() > FEW_COVERED {
            self.covered.sort_unstable();
        }
    }

    /// Gives 1, or 0 if the reference is covered. Call [`Self::sort_covered`] first.
    #[inline(always)]
    fn add_uncovered(&mut self, label: LabelId, reference: Object) -> Result<u64> {
        let (covered, value) = (&self.covered, reference.value());
        let is_covered =
            if covered.len() > FEW_COVERED { covered.binary_search(&value).is_ok() } else { covered.contains(&value) };
        if is_covered { Ok(0) } else { self.add(label, value).map(|()| 1) }
    }

    /// The internal label if Ruby code cannot write the name. `Ivar` also stands for class variables.
    #[inline]
    pub fn label(&mut self, kind: EdgeKind, name: ID) -> Result<LabelId> {
        match self.labels.get(&(name, kind)) {
            Some(&label) => Ok(label),
            None => self.new_label(kind, name),
        }
    }

    pub fn named(&mut self, kind: EdgeKind, name: String) -> Result<LabelId> {
        match &mut self.literals {
            Some(literals) => self.sink.label(kind, &literals.name(kind, name)?),
            None => self.sink.label(kind, &name),
        }
    }

    #[cold]
    fn new_label(&mut self, kind: EdgeKind, id: ID) -> Result<LabelId> {
        let label = match (kind, id_name(id)) {
            (EdgeKind::Ivar, Some(name)) if name.starts_with("@@") => {
                self.sink.label(EdgeKind::ClassVariable, &name)?
            }
            (EdgeKind::Ivar, Some(name)) if !name.starts_with('@') => self.unnamed.internal,
            (_, Some(name)) => self.named(kind, name)?,
            (_, None) => self.unnamed.internal,
        };
        self.labels.insert((id, kind), label).copied()
    }

    /// Writes an object's instance and class variables with `write`, and returns how many it has. `None` if they
    /// cannot be listed.
    #[inline]
    pub fn variables(
        &mut self,
        variables: Variables,
        write: impl Fn(&mut Self, LabelId, VALUE) -> Result<()>,
    ) -> Result<Option<u64>> {
        let mut count = 0;
        let is_listed = variables.each(|name, value| {
            let label = self.label(EdgeKind::Ivar, name)?;
            count += u64::from(label != self.unnamed.internal);
            write(self, label, value)
        })?;
        Ok(is_listed.then_some(count))
    }
}
