use super::{lines, read, records};
use crate::heap::{Dominators, Heap, NodeId, PathOptions, PathTree, top_retainers};
use crate::{Cancel, Error, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::{BufRead, Read};

/// A line of each shape that Ruby 3.1 to 4.0 write.
const SAMPLE: &str = include_str!("sample.dump");

fn import(dump: impl AsRef<[u8]>) -> Result<Heap> {
    read(dump.as_ref(), &Cancel::default())
}

fn refusal(dump: impl AsRef<[u8]>) -> String {
    import(dump).unwrap_err().to_string()
}

fn tree(heap: &Heap) -> PathTree {
    PathTree::new(heap, &PathOptions::default(), &Cancel::default()).unwrap()
}

/// The path, bytes and length of each instance.
fn instances(class: &str) -> Vec<(String, u64, u32)> {
    let heap = import(SAMPLE).unwrap();
    let tree = tree(&heap);
    let row = |node: NodeId| (tree.table().text(tree.path_of(node).unwrap()), heap.bytes(node), heap.length(node));
    let mut rows: Vec<_> = heap.nodes().filter(|&node| heap.class(node).name == class).map(row).collect();
    rows.sort();
    rows
}

#[test]
fn objects_have_their_real_class_and_garbage_is_left_out() {
    let expected = [("Shop.<Array>[*]".into(), 40, 1), ("Thread.list[*].<stack>".into(), 40, 0)];
    assert_eq!(instances("Shop::Order"), expected);
    assert_eq!(instances("(anonymous Shop::Order)"), [("<global>".into(), 40, 0)]);
}

#[test]
fn an_owner_has_the_variables_in_its_fields() {
    assert_eq!(instances("String"), [("Shop.<Array>[*].<String>".into(), 5_000_000_000, 26)]);
}

#[test]
fn a_thread_has_no_stack_in_its_size() {
    assert_eq!(instances("Thread"), [("Thread.list[*]".into(), 1_049_080 - (1 << 20), 0)]);
}

#[test]
fn our_own_objects_are_neither_there_nor_in_a_length() {
    assert_eq!(instances("HeapScope::Report"), []);
    assert_eq!(instances("Array"), [("Shop.<Array>".into(), 40, 2)]);
}

#[test]
fn a_name_keeps_no_class_alive() {
    let heap = import(SAMPLE).unwrap();
    let names: Vec<_> = heap.nodes().filter_map(|node| heap.module_name(node)).collect();
    assert!(names.contains(&"Shop::Order") && !names.contains(&"Removed"));
}

#[test]
fn a_site_may_have_any_file_name() {
    let heap = import(SAMPLE).unwrap();
    let (sites, ids) = heap.sites();
    let site_of = |node: NodeId| Some((&*heap.class(node).name, &sites[ids[node.index()]?.index()]));
    let found: Vec<_> =
        heap.nodes().filter_map(site_of).map(|(class, at)| (class, &*at.file, at.line, &*at.method)).collect();
    assert_eq!(found, [("Shop::Order", "a\"b\\c\nd}.rb", 7, "q\"")]);
}

#[test]
fn a_file_name_that_lost_its_end_takes_in_no_value() {
    let traced = SAMPLE.replace("\"memsize\":5000000000", "\"file\":\"b.rb\", \"line\":1, \"memsize\":40");
    assert!(import(&traced).is_ok());
    let unended = traced.replace("d}.rb\", \"line\":7, \"method\":\"q\\\"\", \"generation\":3, \"memsize\":40}", "d");
    assert_eq!(refusal(unended), "line 21 of the dump is not as ObjectSpace.dump_all writes it");
}

fn sites(dump: impl AsRef<[u8]>) -> Vec<(u32, String)> {
    import(dump).unwrap().sites().0.iter().map(|site| (site.line, site.method.to_string())).collect()
}

#[test]
fn a_site_may_lack_its_line_and_all_that_follows() {
    assert_eq!(sites(SAMPLE.replace(", \"line\":7", "")), [(0, "q\"".into())]);
    let rest = r#", "line":7, "method":"q\"", "generation":3, "memsize":40"#;
    assert_eq!(sites(SAMPLE.replace(rest, "")), [(0, String::new())]);
}

#[test]
fn a_garbled_method_is_left_out() {
    for stale in ["hunte", "\", \"a", "}}\n{\"", "\n{\"ad", "\"}\n{\"", "abcd\\"] {
        let garbled = SAMPLE.replace(r#""q\"""#, &format!("\"m\\u00ff\0{stale}\""));
        assert_eq!(sites(garbled), [(7, String::new())], "{stale:?}");
    }
}

/// The sample as a JSON library has it, with a file name that one can read.
fn parsed() -> (String, Vec<serde_json::Value>) {
    let plain = SAMPLE.replace("a\"b\\c\nd}.rb", "caf\u{e9}.rb");
    let objects = plain.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (plain, objects)
}

#[test]
fn any_layout_of_valid_json_gives_the_same_heap() {
    let (plain, objects) = parsed();
    let lines = |from| objects[from..].iter().map(|it| format!("{it}\n")).collect::<String>();
    let forms = [
        lines(0),
        objects.iter().map(|it| format!("{it:#}")).collect(),
        serde_json::to_string(&objects).unwrap(),
        format!("{}\n\n{}", plain.lines().next().unwrap(), lines(1)),
        format!("\u{feff}{}", plain.trim_end()),
        plain.replace("\"references\":[\"0x2028", "\"references\": [\"0x2028"),
    ];
    forms.iter().for_each(|form| assert_eq!(import(form).unwrap(), import(&plain).unwrap(), "{form}"));
    assert!(refusal(&lines(0)[..100]).contains("cut off: it ends in the middle of line 2,"));
}

#[test]
fn a_key_that_is_needed_is_named() {
    for key in ["address", "type", "references", "memsize", "class", "name"] {
        let mut objects = parsed().1;
        objects.iter_mut().for_each(|it| drop(it.as_object_mut().unwrap().remove(key)));
        assert!(refusal(serde_json::to_string(&objects).unwrap()).contains(&format!("\"{key}\", which")), "{key}");
    }
}

#[test]
fn a_wide_encoding_is_named() {
    for text in [SAMPLE.to_string(), format!("\u{feff}{SAMPLE}")] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert!(refusal(text.encode_utf16().flat_map(order).collect::<Vec<_>>()).contains("UTF-16"));
        }
    }
}

#[test]
fn one_missing_object_shows_a_cut_unless_another_thread_explains_it() {
    let is_cut = |threads: &str, target: &str| {
        let many = format!("\"{target}\", {}\"0x30f0\"]", "\"0x3078\", ".repeat(200));
        let dump = SAMPLE.replace("\"0x30f0\"]", &many).replace("[\"0x2028\"]", threads);
        import(dump).is_err_and(|error| error.to_string().contains("cut off"))
    };
    let (between, after_last, unseen) = ("0x2078", "0x3168", "0x50000");
    assert_eq!([between, after_last, unseen].map(|it| is_cut("[\"0x2028\"]", it)), [false, true, true]);
    assert_eq!([between, after_last, unseen].map(|it| is_cut("[\"0x2028\", \"0x2028\"]", it)), [false, true, false]);
}

#[test]
fn a_line_may_end_with_a_carriage_return() {
    assert_eq!(import(SAMPLE.replace("}\n", "}\r\n")).unwrap(), import(SAMPLE).unwrap());
}

#[test]
fn each_fault_is_named() {
    let lines: Vec<_> = SAMPLE.split_inclusive('\n').collect();
    assert_eq!(refusal("{\"a\": 1}\n"), "line 1 of the dump is not as ObjectSpace.dump_all writes it");
    assert!(refusal(SAMPLE.replace("\"0x1028\", \"type", "\"0x10z8\", \"type")).starts_with("line 5 "));
    assert!(refusal(lines[2..].concat()).contains("no roots"));
    assert!(refusal(lines[..14].concat()).contains("cut off"));
    assert!(refusal(SAMPLE.repeat(2)).contains("two dumps"));
    assert!(refusal(SAMPLE.replace("\"superclass\":\"0x10f0\"", "\"superclass\":\"0x1118\"")).contains("own ancestor"));
}

#[test]
fn a_line_has_a_limit_however_it_arrives() {
    for capacity in [3, 100] {
        let cut = |limit| {
            let (start, rest) = b"  \n        \n".split_at(capacity.min(12));
            lines::read(start.chain(rest), limit, &mut records::Collector::default(), &Cancel::default())
        };
        assert!(cut(8).is_ok());
        assert_eq!(cut(7).unwrap_err().to_string(), "line 2 of the dump is longer than the limit of 7 bytes");
    }
}

#[test]
fn it_can_be_interrupted() {
    let cancel = Cancel::default();
    cancel.cancel();
    assert!(matches!(read(SAMPLE.as_bytes(), &cancel), Err(Error::Cancelled)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_size_of_the_reads_changes_nothing(capacity in 8..400usize) {
        let nothing: Box<dyn BufRead + Send> = Box::new(&[][..]);
        let pieces = SAMPLE.as_bytes().rchunks(capacity).fold(nothing, |rest, piece| Box::new(piece.chain(rest)));
        let heap = read(pieces, &Cancel::default()).unwrap();
        prop_assert_eq!(heap, import(SAMPLE).unwrap());
    }

    #[test]
    fn a_dump_that_ends_in_a_line_says_so(end in 1..SAMPLE.len()) {
        let kept = &SAMPLE[..end];
        prop_assume!(!kept.trim_end().ends_with('}'));
        let expected = format!("in the middle of line {},", kept.matches('\n').count() + 1);
        prop_assert!(refusal(kept).contains(&expected));
    }

    #[test]
    fn a_damaged_dump_is_refused_or_can_be_analysed_and_never_shows_a_value(
        changes in prop::collection::vec(
            (0..SAMPLE.len(), prop_oneof![any::<u8>(), prop::sample::select(&b"0128af\"\\,]}\n"[..])]), 1..4)
    ) {
        let mut dump = SAMPLE.as_bytes().to_vec();
        changes.into_iter().for_each(|(place, byte)| dump[place] = byte);
        let outcome = import(dump);
        let shown = format!("{outcome:?}");
        prop_assert!(!shown.contains("hunter2"));
        match outcome {
            Ok(heap) => prop_assert!(top_retainers(&heap, &tree(&heap), &Dominators::new(&heap, &Cancel::default()).unwrap(), 5, &Cancel::default()).is_ok()),
            Err(error) => prop_assert!(matches!(error, Error::BadFile(text) if !text.contains('\n'))),
        }
    }
}
