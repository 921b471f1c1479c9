//! Heaps that pass the integrity check and obey nothing else: any kind of object may have any kind of reference.

use super::tags::Tagged;
use crate::heap::{Heap, HeapBuilder, Label, Lines, Made, NodeId, Origin, Site, SiteId, SourceId};
use crate::native::{Asker, Survivors};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use std::fmt::Debug;

/// Names that the analysis treats specially, and awkward ones.
const NAMES: [&str; 16] = [
    "",
    "Object",
    "Hash",
    "Thread",
    "Thread.main",
    "A::B",
    "::",
    "@a",
    "@cache_17",
    "@@b",
    "$c",
    "end_proc",
    "(iseq)",
    "(anonymous",
    "é9",
    "\u{1b}\n",
];
const LIBRARIES: [&str; 4] = ["app", "ruby", "zeitwerk", "\u{1b}é"];
const SITES: u32 = 2;

pub fn all<T: Tagged>() -> Vec<T> {
    (0..=u8::MAX).filter_map(|tag| T::from_tag(tag).ok()).collect()
}

fn name() -> impl Strategy<Value = String> {
    prop_oneof![9 => select(&NAMES[..]).prop_map(String::from), 1 => vec(any::<char>(), 0..6).prop_map(String::from_iter)]
}

fn named<T: Tagged + Clone + Debug + 'static>() -> impl Strategy<Value = (T, String)> {
    (select(all::<T>()), name())
}

fn size() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 0..200_u64, 2 => 0..1_u64 << 24, 1 => Just(u32::MAX.into()), 1 => 0..1_u64 << 40]
}

fn origin(objects: u32) -> impl Strategy<Value = Origin> {
    let texts = (option::of(name()), option::of(name()));
    (option::of(0..objects), option::of(-1e10..1e10), any::<Option<u32>>(), texts, any::<bool>()).prop_map(
        |(caller, captured_at, pid, (process, ruby), is_dump)| Origin {
            caller: caller.map(NodeId),
            captured_at,
            pid,
            process,
            ruby,
            is_dump,
            ..Origin::default()
        },
    )
}

fn site() -> impl Strategy<Value = Site> {
    (name(), any::<u32>(), name(), option::of(name())).prop_map(|(file, line, method, allocated_in)| Site {
        file,
        line,
        method,
        allocated_in,
    })
}

fn survivors() -> impl Strategy<Value = Survivors> {
    let asker = (name(), any::<bool>(), option::of(site())).prop_map(|(library, through_ruby, site)| Asker {
        library,
        through_ruby,
        site,
    });
    let counted = (any::<u64>(), size(), vec((asker, any::<u64>()), 0..3))
        .prop_map(|(since, millis, bytes)| Survivors::Counted { since, millis, bytes });
    prop_oneof![Just(Survivors::Off), Just(Survivors::Waiting), name().prop_map(Survivors::Failed), counted]
}

fn lines(objects: u32) -> impl Strategy<Value = Lines> {
    let made = btree_map(0..objects, (0..SITES, option::of(0..SITES), any::<u8>()), 0..=objects as usize / 2);
    (vec(site(), SITES as usize), vec(name(), SITES as usize), made, option::of(name()), survivors()).prop_map(
        |(sites, sources, made, lost, malloc)| {
            let objects = made.into_iter().map(|(node, (site, source, weight))| Made {
                node: NodeId(node),
                site: SiteId(site),
                source: source.map(SourceId),
                weight,
            });
            Lines { sites, sources, objects: objects.collect(), lost, malloc }
        },
    )
}

pub fn heap() -> impl Strategy<Value = Heap> {
    (1..40_u32).prop_flat_map(|count| {
        let node = move || (0..count).prop_map(NodeId);
        let library = || option::weighted(0.2, select(&LIBRARIES[..]));
        let edges = vec((named(), node(), library()), 0..5);
        let object = (named(), size(), size(), option::weighted(0.2, name()), library(), edges);
        let sites = (vec(site(), SITES as usize), vec(option::of((0..SITES).prop_map(SiteId)), 0..45));
        let parts = (vec(object, count as usize), vec((named(), vec(node(), 0..3)), 0..5), origin(count), sites);
        (parts, lines(count)).prop_map(|((objects, roots, origin, (sites, site_ids)), lines)| {
            let mut builder = HeapBuilder::default();
            for ((kind, class), bytes, length, module_name, library, edges) in objects {
                for ((kind, name), to, library) in edges {
                    let label = Label { kind, name };
                    let label = builder.label(kind, if label.is_hidden() { "key" } else { &label.name });
                    builder.edge(label, to).unwrap();
                    library.map(|name| builder.library(name)).inspect(|&id| builder.define_constant(id).unwrap());
                }
                library.map(|name| builder.library(name)).inspect(|&id| builder.define_code(id).unwrap());
                let class = builder.class(&class, kind);
                let node = builder.object(class, bytes, length).unwrap();
                if let Some(name) = module_name {
                    builder.name_module(node, &name);
                }
            }
            for ((kind, name), nodes) in roots {
                builder.root(kind, &name, &nodes).unwrap();
            }
            builder.origin(origin);
            builder.sites(sites, site_ids);
            builder.finish().unwrap().with_lines(lines).unwrap()
        })
    })
}
