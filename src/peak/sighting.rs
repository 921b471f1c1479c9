//! What one walk saw of the sampled blocks, and the account of the peak that follows from it.

use super::holders::{Holder, Naming};
use super::steady::{Growth, Spans, growth};
use crate::Result;
use crate::heap::{Heap, NodeId};
use crate::native::{Block, LoadId, Memory, Swept};
use crate::site::SiteId;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

/// The holder of `malloc`'s blocks that no object points to, and the class of those.
const NATIVE: &str = "(native memory)";
const NATIVE_CLASS: &str = "(malloc)";
/// The holder of what came and went between two walks, and not by the GC.
const BRIEF: &str = "(too brief to see)";

/// The first object that C code makes after a sample of a library's `malloc` is sampled too, and stands for no bytes.
pub const WRAPPER_WEIGHT: u64 = 0;
/// Less than one part in this many of a peak did not make it.
const LEAST_DROPPED: u64 = 4;

/// Whose a block is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is this object's slot or buffer.
    Held(NodeId),
    /// Nothing reaches its object, which has this class.
    Garbage(String),
    Native,
}

/// Some blocks' fates, each with the running sum of their weights.
type Fates<'a> = Vec<(u64, &'a Fate)>;

pub struct Sighting {
    /// The bytes that were in use.
    pub level: u64,
    /// The parts of RSS, if they were read.
    pub memory: Option<Memory>,
    /// A lasting variable went, and a GC ran, between the top and the walk. What that held may pass for garbage.
    pub is_blind: bool,
    naming: Naming,
    /// In the order of their serials.
    blocks: Vec<(Block, Fate)>,
}

/// The bytes of one class that one line had at the peak.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Line<S> {
    /// `None` where the line could not be read.
    pub site: Option<S>,
    pub class_name: String,
    pub is_garbage: bool,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Account {
    pub holders: Vec<Holder>,
    pub lines: Vec<Line<SiteId>>,
    /// What is held by a variable, and what only by a nameless place on a stack.
    pub named_bytes: u64,
    pub nameless_bytes: u64,
    /// The bytes that were made as each file was loaded, without garbage.
    pub loads: FxHashMap<LoadId, u64>,
    pub growth: Vec<Growth<SiteId>>,
}

/// What is known at the end of a whole program's run.
pub struct Ending {
    /// The blocks that have not been freed.
    pub left: Vec<Block>,
    pub spans: Spans,
    /// The files that the program ran inside, which are no cost of loading.
    pub running: Vec<LoadId>,
}

impl Ending {
    fn load(&self, block: &Block) -> Option<LoadId> {
        block.load.filter(|load| !self.running.contains(load))
    }
}

impl Fate {
    /// For a block that the GC has freed. `classes` are the slots'.
    pub fn of_swept(block: &Block, classes: &[String]) -> Option<Self> {
        block.swept.map(|_| Self::Garbage(own_class(block, classes).into()))
    }
}

impl Sighting {
    pub fn new(level: u64, heap: &Heap, mut blocks: Vec<(Block, Fate)>) -> Result<Self> {
        blocks.sort_unstable_by_key(|(block, _)| block.serial);
        give_to_wrappers(&mut blocks);
        let nodes = blocks.iter().filter_map(|(_, fate)| if let &Fate::Held(node) = fate { Some(node) } else { None });
        let (memory, naming) = (heap.origin().usage.memory.clone(), Naming::new(heap, nodes)?);
        Ok(Self { level, memory, is_blind: false, naming, blocks })
    }

    /// Whether a late walk came after the program had let go of most of what this one saw held. That memory made the
    /// peak, so this walk is then the better answer.
    pub fn outlasts(&self, late: &Self) -> bool {
        if late.is_blind {
            let unnamed = late.blocks.iter().filter(|(_, fate)| match fate {
                Fate::Held(node) => late.naming.is_by_stale_word(*node),
                other => matches!(other, Fate::Garbage(_)),
            });
            let mut fate_of = self.guesses();
            let dropped = unnamed.map(|(block, _)| block).filter(|block| matches!(fate_of(block), Some(Fate::Held(_))));
            return weight(dropped) > late.level / LEAST_DROPPED;
        }
        let dropped = self.held().filter(|block| matches!(late.fate(block), Some(Fate::Garbage(_))));
        let (dropped, held) = (weight(dropped), weight(late.held()));
        dropped > held && dropped > late.level / LEAST_DROPPED
    }

    /// Whether it came too soon to have seen what grew later.
    pub fn is_early(&self, ending: &Ending) -> bool {
        self.blocks.last().is_none_or(|(block, _)| ending.spans.is_early(block.serial))
    }

    /// The bytes of these blocks of which it can tell nothing.
    pub fn misses(&self, blocks: &[Block]) -> u64 {
        let mut fate_of = self.guesses();
        weight(blocks.iter().filter(|block| fate_of(block).is_none()))
    }

    fn held(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|(_, fate)| matches!(fate, Fate::Held(_))).map(|(block, _)| block)
    }

    fn fate(&self, block: &Block) -> Option<&Fate> {
        self.blocks.binary_search_by_key(&block.serial, |(it, _)| it.serial).ok().map(|at| &self.blocks[at].1)
    }

    /// Gives any block's fate. One that the walk did not see shares the fate of a byte that it saw from the same line.
    fn guesses<'a>(&'a self) -> impl FnMut(&Block) -> Option<&'a Fate> {
        let (sites, mut random) = (self.by_site(), fastrand::Rng::with_seed(1));
        move |block| {
            self.fate(block).or_else(|| {
                let list = sites.get(&(block.caller.site, block.class.is_some()))?;
                let byte = random.u64(..list.last()?.0.max(1));
                list.get(list.partition_point(|&(end, _)| end <= byte)).map(|&(_, fate)| fate)
            })
        }
    }

    /// For each site, and for its slots and buffers apart.
    fn by_site(&self) -> FxHashMap<(Option<SiteId>, bool), Fates<'_>> {
        let mut sites = FxHashMap::<_, Fates>::default();
        for (block, fate) in &self.blocks {
            let list = sites.entry((block.caller.site, block.class.is_some())).or_default();
            list.push((list.last().map_or(0, |last| last.0) + block.weight, fate));
        }
        sites
    }
}

/// Divides the peak's blocks.
pub fn account(
    peak: &[Block],
    classes: &[String],
    sighting: Option<&Sighting>,
    ending: Option<&Ending>,
) -> Result<Account> {
    let mut guesses = sighting.map(Sighting::guesses);
    let mut fate_of = |block: &Block| guesses.as_mut()?(block);
    let mut account = Account::default();
    let (mut lines, mut held, mut native, mut brief) = (FxHashMap::<_, u64>::default(), Vec::new(), 0, 0);
    for block in peak.iter().filter(|block| block.weight > 0) {
        let (class, is_garbage) = match fate_of(block).zip(sighting) {
            Some((&Fate::Held(node), sighting)) => {
                held.push((node, block.weight));
                (sighting.naming.class_name(node), false)
            }
            Some((Fate::Garbage(class), _)) => (class.as_str(), true),
            Some((Fate::Native, _)) => {
                native += block.weight;
                (NATIVE_CLASS, false)
            }
            None => {
                brief += if block.swept.is_none() { block.weight } else { 0 };
                (own_class(block, classes), sighting.is_some() && block.swept.is_some())
            }
        };
        *lines.entry((block.caller.site, class, is_garbage)).or_default() += block.weight;
        if let Some(load) = ending.and_then(|it| it.load(block)).filter(|_| !is_garbage && block.swept.is_none()) {
            *account.loads.entry(load).or_default() += block.weight;
        }
    }
    if let Some(sighting) = sighting {
        (account.holders, account.nameless_bytes) = sighting.naming.holders(&held)?;
        if let Some(ending) = ending {
            let work = ending.left.iter().filter(|block| ending.load(block).is_none());
            let kept = work.filter_map(|block| match fate_of(block)? {
                &Fate::Held(node) => Some((node, block)),
                _ => None,
            });
            account.growth = growth(&sighting.naming, &kept.collect::<Vec<_>>(), &ending.spans, weight(peak.iter()))?;
        }
        account.named_bytes = held.iter().map(|&(_, bytes)| bytes).sum::<u64>() - account.nameless_bytes;
        let others = [(NATIVE, native), (BRIEF, brief)].into_iter().filter(|&(_, bytes)| bytes > 0);
        account.holders.extend(others.map(|(path, bytes)| Holder { path: path.into(), class_name: None, bytes }));
        account.holders.sort_by_key(|holder| Reverse(holder.bytes));
    }
    let line = |((site, class, is_garbage), bytes)| Line { site, class_name: String::from(class), is_garbage, bytes };
    account.lines = lines.into_iter().map(line).collect();
    Ok(account)
}

fn weight<'a>(blocks: impl Iterator<Item = &'a Block>) -> u64 {
    blocks.map(|block| block.weight).sum()
}

/// A C library's memory belongs to the object that the same line made next, to wrap it.
fn give_to_wrappers(blocks: &mut [(Block, Fate)]) {
    let mut wrappers = FxHashMap::<SiteId, Fate>::default();
    for (block, fate) in blocks.iter_mut().rev() {
        let Some(site) = block.caller.site else { continue };
        if block.class.is_some() && block.weight == WRAPPER_WEIGHT {
            wrappers.insert(site, fate.clone());
        } else if let Some(wrapper) = wrappers.get(&site).filter(|_| *fate == Fate::Native) {
            *fate = wrapper.clone();
        }
    }
}

/// What is known of a block's class without a walk.
fn own_class<'a>(block: &Block, classes: &'a [String]) -> &'a str {
    match (block.class, block.swept) {
        (Some(class), _) => &classes[class.index()],
        (_, Some(Swept::String)) => "String",
        (_, Some(Swept::Array)) => "Array",
        (_, Some(Swept::Hash)) => "Hash",
        _ => NATIVE_CLASS,
    }
}
