//! Finds the start of a thread's or a fiber's key that is written in the code, as `tags:` is in `:"tags:#{id}"`.

use super::object::Object;
use super::pages::Page;
use heapscope_core::heap::{Class, EdgeKind, Heap, Kind, Label, LabelId, NodeId};
use heapscope_core::{Result, try_collect};
use rustc_hash::FxHashSet;

/// A longer literal is a text, and no start of a key.
const MAX_BYTES: usize = 100;

/// The literals that may end in a separator. Any other could match a part of the data by chance.
#[derive(Default)]
struct Starts(FxHashSet<String>);

impl Starts {
    fn add(&mut self, literal: Object) -> Result<()> {
        let may_start =
            literal.string_len() <= MAX_BYTES && literal.last_byte().is_some_and(|it| !it.is_ascii_alphanumeric());
        let text = may_start.then(|| literal.text()).flatten();
        self.0.try_reserve(1)?;
        self.0.extend(text.filter(|text| text.contains(char::is_alphabetic)));
        Ok(())
    }

    fn name(&self, key: &str) -> String {
        Label::key_name(key, ends(key).rfind(|&end| self.0.contains(&key[..end])).unwrap_or(0))
    }
}

/// Where a literal start of the key could end: after a separator, and before the key's own end.
fn ends(key: &str) -> impl DoubleEndedIterator<Item = usize> {
    let after = key.match_indices(|it: char| !it.is_alphanumeric()).map(|(at, separator)| at + separator.len());
    after.filter(|&end| end <= MAX_BYTES && end < key.len())
}

/// For a graph whose labels have the keys as they are. It knows the code's literals, so the VM is not asked again.
pub fn name_keys(heap: &mut Heap, object: impl Fn(NodeId) -> Option<Object>) -> Result<()> {
    let keys = try_collect((0..).map(LabelId).zip(heap.labels()).filter(|it| it.1.is_hidden()).map(|it| it.0))?;
    if keys.is_empty() {
        return Ok(());
    }
    // Only a String that is as long as some start is worth fetching from the heap.
    let mut is_wanted = [false; MAX_BYTES + 1];
    keys.iter().flat_map(|key| ends(&heap.labels()[key.index()].name)).for_each(|end| is_wanted[end] = true);
    let (mut starts, iseq) = (Starts::default(), heap.classes().iter().position(|class| class.name == Class::ISEQ));
    for code in heap.nodes().filter(|&node| Some(heap.class_id(node).index()) == iseq) {
        for edge in heap.edges(code) {
            if is_wanted.get(heap.length(edge.to) as usize) == Some(&true) && heap.class(edge.to).kind == Kind::String {
                object(edge.to).map_or(Ok(()), |literal| starts.add(literal))?;
            }
        }
    }
    keys.into_iter().for_each(|key| heap.rename_label(key, starts.name(&heap.labels()[key.index()].name)));
    Ok(())
}

/// For a walk that keeps no graph. The code is searched only once a key may be data, which few processes have.
pub struct Literals {
    pages: Vec<Page>,
    starts: Option<Starts>,
}

impl Literals {
    pub fn new(pages: Vec<Page>) -> Self {
        Self { pages, starts: None }
    }

    /// The name for a label. It must not be called while the GC lists an object's references.
    pub fn name(&mut self, kind: EdgeKind, name: String) -> Result<String> {
        let label = Label { kind, name };
        if !label.is_hidden() {
            return Ok(label.name);
        }
        let starts = self.starts.take().map_or_else(|| self.search(), Ok)?;
        Ok(self.starts.insert(starts).name(&label.name))
    }

    fn search(&self) -> Result<Starts> {
        let mut starts = Starts::default();
        let objects = self.pages.iter().flat_map(|page| page.slots().flatten());
        for code in objects.filter(|object| object.imemo_name() == Some(c"iseq")) {
            code.each_reference(|literal| starts.add(literal))?;
        }
        Ok(starts)
    }
}
