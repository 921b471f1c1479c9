use super::{RUBY, SHARED};
use crate::heap::paths::{End, Link, Rank};
use crate::heap::{Class, Constant, Definitions, Edge, EdgeKind, Heap, Kind, LibraryId, NodeId, RootKind};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use std::cmp::Reverse;

const NOBODY: LibraryId = LibraryId(u32::MAX);

/// Each object's library.
///
/// Code has the library whose file defined it, and a module or another constant's value has the one whose file set the
/// constant. From these, a breadth-first search hands each object to its nearest holder's library, in the ranks that
/// paths are found in: so a variable comes before a block's capture, and that before a literal or an inline cache. An
/// object that two libraries reach in the same step is shared, and so is what only globals, threads and the VM hold.
///
/// Its methods take the heap that it was made from.
pub struct Owners {
    libraries: Vec<LibraryId>,
}

impl Owners {
    /// In a heap without [`Definitions`], every object is shared.
    pub fn new(heap: &Heap, cancel: &Cancel) -> Result<Self> {
        let shared = LibraryId(known(heap).len() as u32);
        let libraries = match heap.definitions() {
            Some(definitions) => Search::new(heap, definitions, shared, cancel)?.run()?,
            None => try_filled(shared, heap.object_count())?,
        };
        Ok(Self { libraries })
    }

    #[inline]
    pub(crate) fn of(&self, node: NodeId) -> LibraryId {
        self.libraries[node.index()]
    }

    /// The libraries' names, by [`LibraryId`]. The last is [`SHARED`].
    pub(crate) fn names(heap: &Heap) -> Result<Vec<&str>> {
        try_collect(known(heap).iter().map(String::as_str).chain([SHARED]))
    }
}

fn known(heap: &Heap) -> &[String] {
    heap.definitions().map_or(&[], |it| &it.libraries)
}

/// What can speak for an object apart from its holder.
#[derive(Clone, Copy, PartialEq)]
enum Definer {
    /// A method entry always goes with its code.
    Method,
    Code,
    Class,
}

struct Search<'a> {
    heap: &'a Heap,
    definitions: &'a Definitions,
    cancel: &'a Cancel,
    shared: LibraryId,
    ruby: Option<LibraryId>,
    /// By label and by class.
    links: Vec<Link>,
    classes: Vec<(End, Definer)>,
    libraries: Vec<LibraryId>,
    /// A bit for each object whose library is final. Every edge reads it, and `libraries` is too large for the cache.
    settled: Vec<u64>,
    /// The objects that the present step has reached.
    offered: Vec<NodeId>,
    /// For each rank, the offers that wait for it.
    waiting: [Vec<(NodeId, LibraryId)>; Rank::ALL.len()],
}

impl<'a> Search<'a> {
    fn new(heap: &'a Heap, definitions: &'a Definitions, shared: LibraryId, cancel: &'a Cancel) -> Result<Self> {
        let definer = |class: &Class| match class.kind {
            _ if class.name == Class::METHOD => Definer::Method,
            Kind::Block | Kind::Scope => Definer::Code,
            _ => Definer::Class,
        };
        Ok(Self {
            ruby: definitions.id_of(RUBY),
            links: try_collect(heap.labels().iter().map(Link::new))?,
            classes: try_collect(heap.classes().iter().map(|class| (End::new(class), definer(class))))?,
            libraries: try_filled(NOBODY, heap.object_count())?,
            settled: try_filled(0, heap.object_count().div_ceil(64))?,
            offered: Vec::new(),
            waiting: Default::default(),
            heap,
            definitions,
            cancel,
            shared,
        })
    }

    fn run(mut self) -> Result<Vec<LibraryId>> {
        let (heap, definitions) = (self.heap, self.definitions);
        definitions.code.iter().for_each(|&(code, library)| self.settle(code, library));
        let modules = self.settle_modules()?;
        // Nearly all that runs leads to these, so they are no library's, whoever refers to them.
        let common = heap.roots().iter().filter(|root| matches!(root.kind, RootKind::Main | RootKind::Thread));
        let mut common = try_collect(common.flat_map(|root| root.nodes.iter().copied()))?;
        common.sort_unstable();
        common.dedup();
        common.iter().for_each(|&node| self.settle(node, self.shared));

        for constant in &definitions.constants {
            self.offer(constant.edge(heap).to, constant.library)?;
        }
        let values = self.settle_offered();
        for rank in Rank::ALL {
            match rank {
                Rank::Named => modules.iter().chain(&values).try_for_each(|&node| self.expand(node, rank))?,
                Rank::Code => definitions.code.iter().try_for_each(|&(code, _)| self.expand(code, rank))?,
                Rank::Stack => {
                    common.iter().try_for_each(|&node| self.expand(node, rank))?;
                    let held = heap.roots().iter().filter(|root| Rank::of_root(root) < Rank::Jit);
                    held.flat_map(|root| &root.nodes).try_for_each(|&node| self.offer(node, self.shared))?;
                }
                _ => {}
            }
            for (node, library) in std::mem::take(&mut self.waiting[rank as usize]) {
                self.offer(node, library)?;
            }
            while !self.offered.is_empty() {
                self.settle_offered().into_iter().try_for_each(|node| self.expand(node, rank))?;
            }
        }
        self.libraries.iter_mut().filter(|it| **it == NOBODY).for_each(|it| *it = self.shared);
        Ok(self.libraries)
    }

    /// Zeitwerk makes the module for a folder on behalf of its owner, and Ruby 3.1 loses the file of some autoloaded
    /// constants. Such a module goes with most of its contents.
    fn settle_modules(&mut self) -> Result<Vec<NodeId>> {
        let (heap, loader) = (self.heap, self.definitions.id_of("zeitwerk"));
        for constant in &self.definitions.constants {
            let edge = constant.edge(heap);
            let Some(name) = heap.module_name(edge.to) else { continue };
            let is_stand_in = Some(constant.library) == loader && !name.starts_with("Zeitwerk");
            if !is_stand_in && heap.is_named_by(edge.to, constant.module, &heap.labels()[edge.label.index()].name) {
                self.settle(edge.to, constant.library);
            }
        }
        // What is in a namespace has a longer name, and so comes before it.
        let mut named = heap.named_modules()?;
        named.sort_unstable_by_key(|&(module, name)| (Reverse(name.len()), module));
        let mut modules = try_collect(named.into_iter().map(|(module, _)| module))?;
        for &module in &modules {
            self.cancel.check()?;
            if !self.is_settled(module) {
                self.most_of(module)?.inspect(|&library| self.settle(module, library));
            }
        }
        modules.retain(|&module| self.is_settled(module));
        Ok(modules)
    }

    /// The library that defines most of a module's own methods and of the modules in it.
    fn most_of(&self, module: NodeId) -> Result<Option<LibraryId>> {
        let singleton = self.targets(module, EdgeKind::Class).take(1);
        let methods = singleton.chain([module]).flat_map(|owner| self.targets(owner, EdgeKind::Method));
        let nested = self.targets(module, EdgeKind::Constant).filter_map(|inner| self.settled_library(inner));
        let mut votes = try_collect(methods.filter_map(|method| self.library_of_code(method)).chain(nested))?;
        votes.sort_unstable();
        Ok(votes.chunk_by(|a, b| a == b).min_by_key(|same| Reverse(same.len())).map(|same| same[0]))
    }

    #[inline]
    fn expand(&mut self, node: NodeId, reached: Rank) -> Result<()> {
        self.cancel.check()?;
        let (heap, library) = (self.heap, self.libraries[node.index()]);
        let from = self.classes[heap.class_id(node).index()].0;
        for edge in heap.edges(node) {
            if self.is_settled(edge.to) {
                continue;
            }
            let to = self.classes[heap.class_id(edge.to).index()].0;
            match Rank::of_edge(from, self.links[edge.label.index()], to, false) {
                rank if rank > reached => self.waiting[rank as usize].try_push((edge.to, library))?,
                _ => self.offer(edge.to, library)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn offer(&mut self, node: NodeId, library: LibraryId) -> Result<()> {
        if self.is_settled(node) {
            return Ok(());
        }
        let earlier = self.libraries[node.index()];
        self.libraries[node.index()] = if earlier == NOBODY || earlier == library { library } else { self.shared };
        if earlier == NOBODY { self.offered.try_push(node) } else { Ok(()) }
    }

    /// Ends a step, and gives its objects.
    fn settle_offered(&mut self) -> Vec<NodeId> {
        let offered = std::mem::take(&mut self.offered);
        for &node in &offered {
            let holder = self.libraries[node.index()];
            self.settle(node, self.definer_of(node, holder).unwrap_or(holder));
        }
        offered
    }

    /// Ruby holds much for others, such as a script's variables. What it holds, and what is shared, goes to the gem or
    /// app that defines the object's class or code.
    #[inline]
    fn definer_of(&self, node: NodeId, holder: LibraryId) -> Option<LibraryId> {
        let is_vague = |library| library == self.shared || Some(library) == self.ruby;
        let definer = match self.classes[self.heap.class_id(node).index()].1 {
            Definer::Method => return self.library_of_code(node),
            _ if !is_vague(holder) => None,
            Definer::Code => self.library_of_code(node),
            Definer::Class => self.targets(node, EdgeKind::Class).next().and_then(|class| self.settled_library(class)),
        };
        definer.filter(|&library| !is_vague(library))
    }

    fn library_of_code(&self, node: NodeId) -> Option<LibraryId> {
        let is_code = |&to: &NodeId| self.classes[self.heap.class_id(to).index()].0.is_iseq();
        self.settled_library(self.targets(node, EdgeKind::Internal).find(is_code)?)
    }

    fn targets(&self, node: NodeId, kind: EdgeKind) -> impl Iterator<Item = NodeId> {
        self.heap.edges(node).filter(move |edge| self.links[edge.label.index()].kind == kind).map(|it| it.to)
    }

    fn settled_library(&self, node: NodeId) -> Option<LibraryId> {
        self.is_settled(node).then(|| self.libraries[node.index()])
    }

    #[inline]
    fn is_settled(&self, node: NodeId) -> bool {
        self.settled[node.index() / 64] & (1 << (node.0 % 64)) != 0
    }

    #[inline]
    fn settle(&mut self, node: NodeId, library: LibraryId) {
        self.settled[node.index() / 64] |= 1 << (node.0 % 64);
        self.libraries[node.index()] = library;
    }
}

impl Constant {
    fn edge(&self, heap: &Heap) -> Edge {
        *heap.edges(self.module).nth(self.position as usize).expect("the heap's integrity was checked")
    }
}
