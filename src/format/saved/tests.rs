use super::tags::{Record, Tagged};
use super::*;
use crate::format::exercise::analyse;
use crate::heap::{
    Assembly, Constant, Definitions, EdgeKind, HeapBuilder, Kind, LibraryId, Lines, Made, NodeId, Origin, RootKind,
    Sink, Site, SiteId, SlotId, SourceId,
};
use crate::native::{Asker, Memory, Parts, Resources, Survivors, Usage};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use std::io::Read;

const HEADER_BYTES: usize = MAGIC.len() + 2;

fn save(heap: &Heap) -> Vec<u8> {
    let mut file = Vec::new();
    write(heap, &mut file, &Cancel::default()).unwrap();
    file
}

fn load(file: &[u8]) -> Result<Heap> {
    read(file, &Cancel::default())
}

fn complaint(file: &[u8]) -> String {
    match load(file) {
        Err(Error::BadFile(clause)) => clause,
        other => panic!("expected a bad file, got {other:?}"),
    }
}

fn body_of(file: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    GzDecoder::new(&file[HEADER_BYTES..]).read_to_end(&mut body).unwrap();
    body
}

/// A file with a right checksum, whatever the body is.
fn sealed(version: u16, body: &[u8]) -> Vec<u8> {
    let mut file = GzEncoder::new([&MAGIC[..], &version.to_le_bytes()].concat(), Compression::none());
    file.write_all(body).unwrap();
    file.finish().unwrap()
}

fn analyse_or_refuse(file: &[u8]) {
    match load(file) {
        Ok(loaded) => analyse(&loaded),
        Err(error) => assert!(matches!(error, Error::BadFile(_)), "{error:?}"),
    }
}

fn specimen() -> Heap {
    specimen_defining(Some(definitions())).unwrap()
}

fn specimen_defining(definitions: Option<Definitions>) -> Result<Heap> {
    let mut builder = builder_with(usage());
    builder.definitions(definitions);
    builder.finish()?.with_lines(lines())
}

fn definitions() -> Definitions {
    Definitions {
        libraries: vec!["app".into(), "rouge".into()],
        code: vec![(NodeId(3), LibraryId(0)), (NodeId(10), LibraryId(1))],
        constants: vec![Constant { module: NodeId(0), position: 1, library: LibraryId(1) }],
    }
}

fn lines() -> Lines {
    let site = Site { file: "app/job.rb".into(), line: 9, method: "perform".into(), allocated_in: None };
    let asker = Asker { library: "libsqlite3".into(), through_ruby: false, site: Some(site.clone()) };
    let made = |node, source, weight| Made { node: NodeId(node), site: SiteId(0), source, weight };
    Lines {
        sites: vec![site],
        sources: vec!["Job".into()],
        objects: vec![made(2, None, 1), made(5, Some(SourceId(0)), 16)],
        lost: Some("a reason".into()),
        malloc: Survivors::Counted { since: 1_700_000_000_000, millis: 30_000, bytes: vec![(asker, 1 << 20)] },
    }
}

fn specimen_without_lines() -> Heap {
    specimen_with(usage())
}

fn usage() -> Usage {
    let parts = Parts { ruby_objects: 500, native: 300, other: 200, ..Parts::default() };
    let memory = Memory { rss_bytes: 1000, parts, native_in_use: Some(-7), ..Memory::default() };
    Usage {
        memory: Some(memory),
        resources: Some(Resources { sockets: 3, ..Resources::default() }),
        ..Usage::default()
    }
}

fn specimen_with(usage: Usage) -> Heap {
    builder_with(usage).finish().unwrap()
}

/// It has every kind of class, reference and root, each named after its kind.
fn builder_with(usage: Usage) -> HeapBuilder {
    let mut builder = HeapBuilder::default();
    for (index, kind) in arbitrary::all::<EdgeKind>().into_iter().enumerate() {
        let label = builder.label(kind, &format!("{kind:?}"));
        builder.edge(label, NodeId(index as u32 * 5 % 12)).unwrap();
    }
    for (index, kind) in arbitrary::all::<Kind>().into_iter().enumerate() {
        let class = builder.class(&format!("{kind:?}"), kind);
        builder.object(class, 40 << (index * 3), index as u64).unwrap();
    }
    for kind in arbitrary::all::<RootKind>() {
        builder.root(kind, &format!("{kind:?}"), &[NodeId(7), NodeId(0)]).unwrap();
    }
    builder.name_module(NodeId(4), "Café::Menu");
    let site = Site { file: "app.rb".into(), line: 300, method: "call".into(), allocated_in: Some("lib.rb:2".into()) };
    builder.sites(vec![site], vec![None, Some(SiteId(0))]);
    let (process, ruby) = (Some("worker".into()), Some("3.4.8".into()));
    let caller = Some(NodeId(7));
    let (captured_at, pid) = (Some(1.7e9), Some(4242));
    builder.origin(Origin { caller, captured_at, pid, process, ruby, is_dump: true, usage, ..Origin::default() });
    builder
}

#[test]
fn a_file_of_each_version_stays_readable() {
    assert_eq!(load(include_bytes!("version-1.heap")).unwrap(), specimen_with(Usage::default()));
    assert_eq!(load(include_bytes!("version-2.heap")).unwrap(), specimen_without_lines());
    assert_eq!(load(include_bytes!("version-3.heap")).unwrap(), specimen_defining(None).unwrap());
    assert_eq!(load(include_bytes!("version-4.heap")).unwrap(), specimen());
    assert_eq!(load(include_bytes!("version-5.heap")).unwrap(), specimen());
    assert_eq!(load(include_bytes!("version-6.heap")).unwrap(), specimen_with_bounds());
}

fn specimen_with_bounds() -> Heap {
    let bounds = r#"[{"owner": "Lru", "names": ["@data", "[]"], "reading": {"length": 40, "cap": {"site": "lru.rb:9",
        "unit": "bytes", "limit": 4096.0, "used": 512.0, "needs_time": false,
        "guarded": [{"file": "lru.rb", "first": 7, "last": 10}]}}},
        {"owner": "Pool", "names": ["@caches"], "reading": {"length": 90, "use": {"library": "pool",
        "stored_at": ["pool.rb:4"], "blocks_at": "app.rb:2",
        "entries": {"state": "finished_threads", "are_keys": true, "class": "Thread"}}}}]"#;
    let mut builder = builder_with(usage());
    builder.origin(Origin { bounds: serde_json::from_str(bounds).unwrap(), ..specimen().origin().clone() });
    builder.finish().unwrap()
}

#[test]
fn a_definition_comes_once_with_a_known_object_and_library() {
    let faults: [fn(&mut Definitions); 9] = [
        |it| it.code[1] = it.code[0],
        |it| it.constants.push(it.constants[0]),
        |it| it.libraries[1] = "app".into(),
        |it| it.libraries[1] = "(shared)".into(),
        |it| it.code[0].0 = NodeId(1000),
        |it| it.code[0].1 = LibraryId(2),
        |it| it.constants[0].module = NodeId(1000),
        |it| it.constants[0].position = 1000,
        |it| it.constants[0].library = LibraryId(2),
    ];
    for fault in faults {
        let mut definitions = definitions();
        fault(&mut definitions);
        assert!(specimen_defining(Some(definitions)).is_err());
    }
}

#[test]
fn a_sampled_object_must_exist_once_and_have_a_known_site_and_source() {
    let faults: [fn(&mut Made); 4] = [
        |made| made.node = NodeId(1000),
        |made| made.node = NodeId(2),
        |made| made.site = SiteId(1),
        |made| made.source = Some(SourceId(1)),
    ];
    for fault in faults {
        let mut lines = lines();
        fault(&mut lines.objects[1]);
        assert!(specimen_without_lines().with_lines(lines).is_err());
    }
}

#[test]
fn memory_figures_that_no_process_has_are_refused() {
    let memory = Some(Memory { native_in_use: Some(i64::MIN), ..Memory::default() });
    assert!(
        complaint(&save(&specimen_with(Usage { memory, ..Usage::default() }))).contains("memory figures are wrong")
    );
}

#[test]
fn an_empty_heap_survives() {
    let heap = load(&save(&Heap::default())).unwrap();
    assert_eq!(heap, Heap::default());
    analyse(&heap);
}

#[test]
fn every_prefix_is_cut_off() {
    let file = save(&specimen());
    for size in 0..file.len() {
        assert_eq!(complaint(&file[..size]), "the saved heap is cut off", "at {size} bytes");
    }
}

#[test]
fn foreign_newer_and_overlong_files_are_told_apart() {
    let mut file = save(&specimen());
    assert!(complaint(b"\x89PNG\r\n\x1a\n").contains("not a saved heap"));
    assert!(complaint(&[&file[..], b"\0"].concat()).contains("more follows its end"));
    file[MAGIC.len()] = 7;
    assert!(complaint(&file).contains("version 7, and this heapscope reads up to 6"));
}

#[test]
fn a_stated_count_reserves_nothing() {
    let in_tables = (7..14).map(|zeros| (4, vec![0; zeros]));
    let at_the_end = (11..15).map(|zeros| (VERSION, vec![0; zeros]));
    for (version, start) in in_tables.chain(at_the_end).chain([(VERSION, vec![Record::Root.tag(), 0, 0])]) {
        // Each list of an empty heap in turn claims 4 billion entries.
        let claim = sealed(version, &[&start[..], &[0xff, 0xff, 0xff, 0xff, 0x0f]].concat());
        assert!(complaint(&claim).contains("holds less than it lists"));
    }
}

#[test]
fn sizes_that_no_sum_could_hold_are_refused() {
    let mut file = Vec::new();
    let mut stream = Stream::new(&mut file);
    let class = stream.class("Buffer", Kind::Native).unwrap();
    (0..8192).for_each(|slot| _ = stream.object(SlotId(slot), class, 1 << 40, 0).unwrap());
    stream.finish(&Origin::default(), &Lines::default()).unwrap();
    assert!(complaint(&file).contains("sizes add up"));
}

/// A ring of objects in the slots that `slot` gives, as a walk would tell of it. Every thousandth names its class and its
/// label again.
fn tell_of_ring(sink: &mut impl Sink, objects: u32, slot: impl Fn(u32) -> u32) {
    sink.root(RootKind::Global, "$ring", &[SlotId(slot(7))]).unwrap();
    let (mut names, library) = (None, sink.library("app").unwrap());
    for node in 0..objects {
        let (class, label) = *names.insert(names.filter(|_| node % 1000 != 0).unwrap_or_else(|| {
            (sink.class("Link", Kind::Module).unwrap(), sink.label(EdgeKind::Constant, "Next").unwrap())
        }));
        [node, (node + 1) % objects].into_iter().for_each(|to| sink.edge(label, SlotId(slot(to))).unwrap());
        sink.define_constant(library).unwrap();
        sink.define_code(library).unwrap();
        assert_eq!(sink.object(SlotId(slot(node)), class, 40, node.into()).unwrap(), NodeId(node));
    }
}

fn streamed_ring(mut stream: Stream<&mut Vec<u8>>, objects: u32, slot: impl Fn(u32) -> u32) {
    tell_of_ring(&mut stream, objects, slot);
    stream.finish(&Origin::default(), &Lines::default()).unwrap();
}

fn ring(objects: u32) -> Heap {
    let mut graph = Assembly::default();
    tell_of_ring(&mut graph, objects, |node| node);
    graph.into_builder().unwrap().finish().unwrap()
}

/// Where each of a file's gzip members starts.
fn members(file: &[u8]) -> Vec<usize> {
    let after = |&start: &usize| {
        let mut member = flate2::bufread::GzDecoder::new(&file[start..]);
        std::io::copy(&mut member, &mut std::io::sink()).unwrap();
        Some(file.len() - member.get_ref().len()).filter(|&end| end < file.len())
    };
    std::iter::successors(Some(HEADER_BYTES), after).collect()
}

#[test]
fn a_streamed_heap_is_the_same_wherever_its_objects_lay() {
    let places: [fn(u32) -> u32; 3] = [|node| node, |node| 50_000 - node, |node| node * 7919 % 1_000_003];
    for slot in places {
        let mut file = Vec::new();
        streamed_ring(Stream::new(&mut file), 50_000, slot);
        let heap = load(&file).unwrap();
        assert!(members(&file).len() > 2);
        assert_eq!(heap.edges(NodeId(49_999)).nth(1).unwrap().to, NodeId(0));
        assert!(heap == ring(50_000));
    }
}

#[test]
fn a_stream_takes_over_from_one_that_stopped() {
    let mut file = Vec::new();
    tell_of_ring(&mut Stream::new(&mut file), 50_000, |node| node + 3);
    assert_eq!(complaint(&file), "the saved heap is cut off");
    streamed_ring(Stream::replacing(&mut file), 10, |node| 20 - node);
    assert_eq!(load(&file).unwrap(), ring(10));
}

#[test]
fn a_lost_member_is_noticed() {
    let file = save(&ring(100_000));
    for ends in members(&file).windows(2) {
        assert!(complaint(&[&file[..ends[0]], &file[ends[1]..]].concat()).contains("is damaged"));
    }
}

#[test]
fn a_slot_holds_one_object_and_each_root_leads_to_one() {
    for taken in [1, 4] {
        let mut file = Vec::new();
        streamed_ring(Stream::new(&mut file), 10, |node| if node == 9 { taken } else { node * node });
        assert!(complaint(&file).contains("listed twice"));
    }
    let mut file = Vec::new();
    streamed_ring(Stream::new(&mut file), 7, |node| node + 1);
    assert!(complaint(&file).contains("belongs to no object"));
}

#[test]
fn an_impossible_size_counts_as_nothing() {
    let mut builder = HeapBuilder::default();
    let class = builder.class("Buffer", Kind::Native);
    for bytes in [-8_i64 as u64, 5 << 30] {
        builder.object(class, bytes, 0).unwrap();
    }
    assert_eq!(load(&save(&builder.finish().unwrap())).unwrap().total_bytes(), 5 << 30);
}

#[test]
fn a_cancellation_and_a_full_disk_are_not_bad_files() {
    let cancel = Cancel::default();
    assert!(matches!(write(&specimen(), &mut [0; 50][..], &cancel), Err(Error::Io(_))));
    cancel.cancel();
    assert!(matches!(write(&specimen(), Vec::new(), &cancel), Err(Error::Cancelled)));
    assert!(matches!(read(&save(&specimen())[..], &cancel), Err(Error::Cancelled)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn saving_loses_nothing(heap in arbitrary::heap()) {
        prop_assert_eq!(load(&save(&heap)).unwrap(), heap);
    }

    #[test]
    fn any_heap_can_be_analysed(heap in arbitrary::heap()) {
        analyse(&heap);
    }

    /// Some bytes, such as the time in the gzip header, mean nothing.
    #[test]
    fn damage_never_gives_another_heap(heap in arbitrary::heap(), at: Index, flips in 1..=u8::MAX) {
        let mut file = save(&heap);
        *at.get_mut(&mut file) ^= flips;
        match load(&file) {
            Ok(loaded) => prop_assert_eq!(loaded, heap),
            Err(error) => prop_assert!(matches!(error, Error::BadFile(_)), "{:?}", error),
        }
    }

    #[test]
    fn a_forged_body_of_tables_is_refused_or_can_be_analysed(at: Index, byte: u8) {
        let mut body = body_of(include_bytes!("version-4.heap"));
        *at.get_mut(&mut body) = byte;
        analyse_or_refuse(&sealed(4, &body));
    }

    #[test]
    fn a_forged_body_is_refused_or_can_be_analysed(heap in arbitrary::heap(), at: Index, byte: u8) {
        let mut body = body_of(&save(&heap));
        *at.get_mut(&mut body) = byte;
        analyse_or_refuse(&sealed(VERSION, &body));
    }
}
