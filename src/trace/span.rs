use super::line::Line;
use super::names::{Name, Names, OTHER, Text, clip};
use serde::{Deserialize, Serialize};

/// Deeper spans count toward the one above them. It also keeps a file within the JSON reader's nesting limit.
pub(super) const MAX_DEPTH: usize = 40;
/// For one endpoint. Beyond it, a parent's new children are one span called "(other)".
pub(super) const MAX_SPANS: usize = 300;

/// Every call of one name under one parent, summed. So an N+1 query is one span with N calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span<N = Name> {
    pub name: N,
    pub calls: u64,
    /// Its children's are included, here and in the next three.
    pub allocations: u64,
    pub nanos: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes: u64,
    /// The sums of the squares of each request's allocations and bytes, which give their spread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub squares: [f64; 2],
    /// Samples of its own allocations, in order of site, app site and class. They are written in a `LineTable`.
    #[serde(default, skip_serializing)]
    pub lines: Vec<Line<N>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Span<N>>,
}

/// How many more spans a tree may gain.
pub(super) struct Room(pub usize);

impl Span {
    pub fn self_allocations(&self) -> u64 {
        self.children.iter().fold(self.allocations, |own, child| own.saturating_sub(child.allocations))
    }

    pub fn self_bytes(&self) -> u64 {
        self.children.iter().fold(self.bytes, |own, child| own.saturating_sub(child.bytes))
    }

    /// For a request that the hook saw only part of. Its durations still hold.
    pub fn without_counts(self) -> Self {
        let children = self.children.into_iter().map(Self::without_counts).collect();
        Self { name: self.name, calls: self.calls, nanos: self.nanos, children, ..Self::default() }
    }

    /// The index of the child for `name`, which is "(other)" if the name is new and there is no room.
    pub(super) fn child(&mut self, name: &str, room: &mut Room, make: impl FnOnce(&str) -> Name) -> usize {
        let find = |name: &str| self.children.iter().position(|child| &*child.name == name);
        let name = clip(name);
        if let Some(index) = find(name).or_else(|| find(OTHER).filter(|_| room.0 == 0)) {
            return index;
        }
        let name = make(if room.0 == 0 { OTHER } else { name });
        room.0 = room.0.saturating_sub(1);
        grow(&mut self.children);
        self.children.push(Self { name, ..Self::default() });
        self.children.len() - 1
    }

    pub(super) fn add_line(
        &mut self,
        key: (&str, Option<&str>, &str),
        (weight, bytes): (u64, u64),
        mut make: impl FnMut(&str) -> Name,
    ) {
        let key = (clip(key.0), key.1.map(clip), clip(key.2));
        let index = self.lines.binary_search_by(|line| line.key().cmp(&key)).unwrap_or_else(|index| {
            let (site, app_site, class) = (make(key.0), key.1.map(&mut make), make(key.2));
            grow(&mut self.lines);
            self.lines.insert(index, Line { site, app_site, class, weight: 0, bytes: 0 });
            index
        });
        let line = &mut self.lines[index];
        (line.weight, line.bytes) = (line.weight.saturating_add(weight), line.bytes.saturating_add(bytes));
    }

    /// Adds `other`, whatever its order or size: it may have come from a file.
    pub(super) fn merge(&mut self, other: &Span<impl Text>, depth: usize, room: &mut Room, names: &mut Names) {
        self.calls = self.calls.saturating_add(other.calls);
        self.allocations = self.allocations.saturating_add(other.allocations);
        self.nanos = self.nanos.saturating_add(other.nanos);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.squares = [0, 1].map(|at| (self.squares[at] + other.squares[at].abs()).min(f64::MAX));
        self.merge_below(other, depth, room, names);
    }

    pub(super) fn merge_below(&mut self, other: &Span<impl Text>, depth: usize, room: &mut Room, names: &mut Names) {
        for line in &other.lines {
            self.add_line(line.key(), (line.weight, line.bytes), |name| names.intern(name));
        }
        for child in &other.children {
            if self.takes_children(depth) {
                let index = self.child(&child.name, room, |name| names.intern(name));
                self.children[index].merge(child, depth + 1, room, names);
            } else {
                self.merge_below(child, depth, room, names);
            }
        }
    }

    /// Takes out what `merge` added. A line that was folded away since stays in "(other)".
    pub(super) fn subtract(&mut self, part: &Self) {
        self.calls = self.calls.saturating_sub(part.calls);
        self.allocations = self.allocations.saturating_sub(part.allocations);
        self.nanos = self.nanos.saturating_sub(part.nanos);
        self.bytes = self.bytes.saturating_sub(part.bytes);
        self.squares = [0, 1].map(|at| (self.squares[at] - part.squares[at]).max(0.0));
        self.lines.retain_mut(|line| {
            if let Ok(index) = part.lines.binary_search_by(|it| it.key().cmp(&line.key())) {
                line.weight = line.weight.saturating_sub(part.lines[index].weight);
                line.bytes = line.bytes.saturating_sub(part.lines[index].bytes);
            }
            line.heft() > 0
        });
        self.children.retain_mut(|child| {
            part.children.iter().find(|it| it.name == child.name).into_iter().for_each(|it| child.subtract(it));
            child.calls > 0
        });
    }

    pub(super) fn takes_children(&self, depth: usize) -> bool {
        depth < MAX_DEPTH && (depth == 0 || &*self.name != OTHER)
    }

    /// Folds all but about the `keep` heaviest lines of the tree into an "(other)" line in each span.
    pub(super) fn thin_lines(&mut self, keep: usize, names: &mut Names) {
        let mut weights = Vec::new();
        self.visit(&mut |span| weights.extend(span.lines.iter().filter(|it| !it.is_other()).map(Line::heft)));
        if weights.len() > keep {
            let lightest_kept = *weights.select_nth_unstable_by(keep, |a, b| b.cmp(a)).1;
            let heavier = weights.iter().filter(|&&weight| weight > lightest_kept).count();
            self.fold_lines(lightest_kept, &mut (keep - heavier), names);
        }
    }

    fn fold_lines(&mut self, threshold: u64, ties: &mut usize, names: &mut Names) {
        let mut folded = (0_u64, 0_u64);
        self.lines.retain(|line| {
            let tied = line.heft() == threshold && *ties > 0 && !line.is_other();
            *ties -= usize::from(tied);
            let keep = tied || line.heft() > threshold;
            if !keep {
                folded = (folded.0.saturating_add(line.weight), folded.1.saturating_add(line.bytes));
            }
            keep
        });
        if folded != (0, 0) {
            self.add_line((OTHER, None, OTHER), folded, |name| names.intern(name));
        }
        self.lines.shrink_to_fit();
        self.children.iter_mut().for_each(|child| child.fold_lines(threshold, ties, names));
    }
}

impl<N> Span<N> {
    /// This span and all below it, parents first.
    pub(super) fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        visitor(self);
        self.children.iter().for_each(|child| child.visit(visitor));
    }

    pub(super) fn visit_mut(&mut self, visitor: &mut impl FnMut(&mut Self)) {
        visitor(self);
        self.children.iter_mut().for_each(|child| child.visit_mut(visitor));
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Most of these lists stay tiny, and doubling from four would triple the memory.
fn grow<T>(list: &mut Vec<T>) {
    if list.len() == list.capacity() {
        list.reserve_exact(list.len() / 4 + 1);
    }
}
