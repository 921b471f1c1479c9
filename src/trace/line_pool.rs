//! Sums the lines of many files by the numbers of their names.

use super::line_table::{LineTable, Row};
use super::names::{Name, Text, clip};
use super::{Endpoint, Line, Span, Totals};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Of lines, spans and names together. It keeps a pool to about as much memory as the totals may have.
const MAX_ENTRIES: usize = 120_000;

/// The totals keep their lines in order and fold the rare ones away, so each file would put many of those back, with a
/// search and a move for each. A pool has the lines until it is full, and the totals then take each one once.
#[derive(Default)]
pub(super) struct LinePool {
    numbers: Numbers,
    /// By their endpoint, and whether they are its first requests'.
    roots: FxHashMap<(u32, bool), Node>,
    /// How many lines and nodes it has.
    entries: usize,
}

/// A number for each name. They start from 1, as in a [`Row`].
#[derive(Default)]
struct Numbers(FxHashMap<Name, u32>);

/// One span's lines, with their weights and bytes.
#[derive(Default)]
struct Node {
    lines: FxHashMap<(u32, u32, u32), (u64, u64)>,
    children: FxHashMap<u32, Node>,
}

/// The names in order, and each number's place among them. The number 0 is first, with an empty name.
struct Sorted {
    names: Vec<Name>,
    places: Vec<usize>,
}

impl LinePool {
    /// Takes a file's lines: those of its table, which must fit its spans, and those that the spans have themselves.
    pub fn take<N: Text>(&mut self, endpoints: &mut BTreeMap<N, Endpoint<N>>, table: &LineTable) {
        let ours: Vec<_> = [0].into_iter().chain(table.names().map(|name| self.numbers.of(name))).collect();
        let renumber = |row: Row| {
            let (site, app_site, class) = row.names;
            Row { names: (ours[site as usize], ours[app_site as usize], ours[class as usize]), ..row }
        };
        let mut rows = table.rows_by_span().map(|rows| rows.map(renumber));
        for (name, endpoint) in endpoints {
            let first = endpoint.first.as_deref_mut().map(|first| (true, &mut first.spans));
            for (is_first, spans) in [(false, &mut endpoint.spans)].into_iter().chain(first) {
                let root = self.roots.entry((self.numbers.of(name), is_first)).or_default();
                self.entries += root.take(spans, &mut rows, &mut self.numbers);
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.entries + self.numbers.0.len() > MAX_ENTRIES
    }

    /// The totals must have all the rest of the files that the lines came from.
    pub fn pour_into(self, totals: &mut Totals) {
        let sorted = self.numbers.sorted();
        let mut roots: Vec<_> = self.roots.into_iter().collect();
        roots.sort_unstable_by_key(|&((name, is_first), _)| (sorted.places[name as usize], is_first));
        for ((name, is_first), root) in roots {
            let spans = root.into_span(name, &sorted);
            totals.add_lines(&spans.name.clone(), is_first, spans);
        }
    }
}

impl Numbers {
    fn of(&mut self, name: &str) -> u32 {
        let name = clip(name);
        self.0.get(name).copied().unwrap_or_else(|| {
            let number = self.0.len() as u32 + 1;
            self.0.insert(name.into(), number);
            number
        })
    }

    fn row(&mut self, line: &Line<impl Text>) -> Row {
        let app_site = line.app_site.as_ref().map_or(0, |name| self.of(name));
        Row { names: (self.of(&line.site), app_site, self.of(&line.class)), weight: line.weight, bytes: line.bytes }
    }

    fn sorted(self) -> Sorted {
        let mut names: Vec<_> = self.0.into_iter().chain([(Name::default(), 0)]).collect();
        names.sort_unstable();
        let mut places = vec![0; names.len()];
        names.iter().enumerate().for_each(|(place, &(_, number))| places[number as usize] = place);
        Sorted { names: names.into_iter().map(|(name, _)| name).collect(), places }
    }
}

impl Node {
    /// `rows` has the lines of `span`, and then of each span below it. Gives the number of new entries.
    fn take<R: Iterator<Item = Row>>(
        &mut self,
        span: &mut Span<impl Text>,
        rows: &mut impl Iterator<Item = R>,
        numbers: &mut Numbers,
    ) -> usize {
        let before = self.lines.len() + self.children.len();
        let own = std::mem::take(&mut span.lines);
        own.iter().map(|line| numbers.row(line)).chain(rows.next().into_iter().flatten()).for_each(|row| {
            let sums = self.lines.entry(row.names).or_default();
            *sums = (sums.0.saturating_add(row.weight), sums.1.saturating_add(row.bytes));
        });
        let children = span.children.iter_mut();
        let below: usize =
            children.map(|it| self.children.entry(numbers.of(&it.name)).or_default().take(it, rows, numbers)).sum();
        below + self.lines.len() + self.children.len() - before
    }

    /// It has no calls. Its order follows the names alone, so that every machine folds the same lines away.
    fn into_span(self, name: u32, sorted: &Sorted) -> Span {
        let place = |number: u32| sorted.places[number as usize];
        let text = |place: usize| sorted.names[place].clone();
        let mut rows: Vec<_> =
            self.lines.into_iter().map(|(names, sums)| (<[_; 3]>::from(names).map(place), sums)).collect();
        rows.sort_unstable_by_key(|&(places, _)| places);
        let lines = rows.into_iter().map(|([site, app_site, class], (weight, bytes))| Line {
            site: text(site),
            app_site: (app_site > 0).then(|| text(app_site)),
            class: text(class),
            weight,
            bytes,
        });
        let mut children: Vec<_> = self.children.into_iter().map(|(name, node)| node.into_span(name, sorted)).collect();
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Span { name: text(place(name)), lines: lines.collect(), children, ..Span::default() }
    }
}
