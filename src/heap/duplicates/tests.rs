use super::*;
use crate::heap::sketch::Sketch;
use crate::heap::{PathOptions, RootKind};

const LONG: &str = include_str!("equality.rs");

struct Program {
    sketch: Sketch,
    texts: Vec<Text<'static>>,
}

impl Program {
    fn new() -> Self {
        Self { sketch: Sketch::new(), texts: Vec::new() }
    }

    fn string(&mut self, owner: NodeId, via: &str, text: &'static str, bytes: u64) -> NodeId {
        let node = self.sketch.child(owner, via, "String");
        self.sketch.set_bytes(node, bytes);
        self.texts.push(Text { node, bytes: text.as_bytes(), encoding: 1, is_interned: false });
        node
    }

    fn list(&mut self, name: &str, strings: &[(&'static str, u64)]) -> Vec<NodeId> {
        let list = self.sketch.constant(name, "Array");
        strings.iter().map(|&(text, bytes)| self.string(list, "[*]", text, bytes)).collect()
    }

    fn rows(&self, limit: usize) -> Vec<String> {
        let (heap, cancel) = (self.sketch.heap(), Cancel::default());
        let paths = PathTree::new(&heap, &PathOptions::default(), &cancel).unwrap();
        let equal = EqualStrings::new(self.texts.iter().copied()).unwrap();
        let rows = duplicates(&heap, &paths, &equal, limit, &cancel).unwrap();
        rows.iter().map(|row| format!("{} {} {}", row.path, row.count, row.wasted_bytes)).collect()
    }
}

#[test]
fn keeps_the_smallest_of_each_set_and_puts_the_most_waste_first() {
    let mut program = Program::new();
    program.list("A", &[("paid", 40), ("paid", 40), ("new", 40), ("alone", 40)]);
    program.list("B", &[("new", 80), (LONG, 900), (LONG.to_string().leak(), 500), (&LONG[1..], 500)]);
    assert_eq!(program.rows(9), ["B[*] 3 980", "A[*] 3 40"]);
    assert_eq!(program.rows(1), ["B[*] 3 980"]);
}

#[test]
fn keeps_encodings_apart() {
    let mut program = Program::new();
    program.list("A", &[("paid", 40), (LONG, 40), ("paid", 40), (LONG, 40)]);
    program.texts[..2].iter_mut().for_each(|text| text.encoding = 2);
    assert!(program.rows(9).is_empty());
}

#[test]
fn frees_no_string_that_is_interned_or_that_the_vm_or_c_code_holds() {
    let mut program = Program::new();
    let strings = program.list("A", &[("a", 40), ("a", 80), ("b", 40), ("b", 80), ("c", 40)]);
    program.texts[1].is_interned = true;
    let io = program.sketch.constant("IO", "Thread::Queue");
    program.sketch.link(io, "<internal>", strings[3]);
    let features = program.sketch.add("Array");
    program.sketch.root(RootKind::Vm, "vm/features", features);
    program.string(features, "[*]", "c", 80);
    assert_eq!(program.rows(9), ["A[*] 5 120"]);
}

#[test]
fn counts_one_buffer_for_all_the_strings_that_use_it() {
    let mut program = Program::new();
    let strings = program.list("A", &[(LONG, 40); 3]);
    let buffer = program.string(strings[0], "<internal>", LONG, 5000);
    strings[1..].iter().for_each(|&string| program.sketch.link(string, "<internal>", buffer));
    assert_eq!(program.rows(9), ["A[*] 3 80"]);
}

#[test]
fn frees_a_buffer_with_the_last_string_that_uses_it() {
    let mut program = Program::new();
    let strings = program.list("A", &[(LONG, 40); 3]);
    let buffers: Vec<_> = strings.iter().map(|&string| program.string(string, "<internal>", LONG, 5000)).collect();
    assert_eq!(program.rows(9), ["A[*] 3 10080"]);

    let tail = program.string(Sketch::OBJECT, "TAIL", &LONG[1..], 40);
    program.sketch.link(tail, "<internal>", buffers[2]);
    assert_eq!(program.rows(9), ["A[*] 3 5080"]);
}

#[test]
fn frees_no_string_whose_buffer_another_still_uses() {
    let mut program = Program::new();
    let strings = program.list("A", &[(LONG, 5000); 3]);
    let tail = program.string(Sketch::OBJECT, "TAIL", &LONG[1..], 40);
    program.sketch.link(tail, "<internal>", strings[2]);
    assert_eq!(program.rows(9), ["A[*] 3 5000"]);
}
