use super::*;
use crate::Error;
use crate::heap::sketch::Sketch;
use rusqlite::Connection;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

struct Scratch(PathBuf);

impl Scratch {
    fn new(name: &str) -> Self {
        let path = std::env::temp_dir().join(format!("heapscope-{}-{name}.db", std::process::id()));
        File::create_new(&path).unwrap();
        Self(path)
    }

    fn export(&self, heap: &Heap, cancel: &Cancel) -> Result<()> {
        let running = Cancel::default();
        let (paths, owners) = (PathTree::without_owners(heap, &running)?, Owners::new(heap, &running)?);
        write(heap, || Ok((&paths, &owners)), &self.0, cancel)
    }

    fn lines(&self, sql: &str) -> Vec<String> {
        let connection = Connection::open(&self.0).unwrap();
        let mut statement = connection.prepare(sql).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(|line| line.unwrap()).collect()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

#[test]
fn random_heaps_have_each_reference_once_and_indexes_that_sqlite_finds_sound() {
    let file = Scratch::new("random");
    for seed in 0..20 {
        let (mut random, mut sketch, mut links) = (fastrand::Rng::with_seed(seed), Sketch::new(), BTreeSet::new());
        let count = random.u32(1..200);
        (1..count).for_each(|_| _ = sketch.add(random.choice(["Zebra", "Ähre", "Array", "(iseq)"]).unwrap()));
        for _ in 0..seed * 40 {
            let (from, to) = (random.u32(..count.min(30)), random.u32(..count));
            let name = random.choice(["@z", "@ä", "@a", "[*]"]).unwrap();
            sketch.link(NodeId(from), name, NodeId(to));
            links.insert(format!("{from} {to} {name}"));
        }
        file.export(&sketch.heap(), &Cancel::default()).unwrap();

        assert_eq!(file.lines("PRAGMA integrity_check"), ["ok"], "{seed}");
        let written = file.lines("SELECT source || ' ' || target || ' ' || name FROM refs ORDER BY 1");
        assert_eq!(written, Vec::from_iter(links), "{seed}");
    }
}

#[test]
fn a_table_stops_being_filled_once_the_export_is_cancelled() {
    let (file, cancel, mut last) = (Scratch::new("cancelled"), Cancel::default(), 0);
    let database = Database::begin(&file.0, "CREATE TABLE numbers (number)", &cancel).unwrap();
    let outcome = database.fill("numbers", |table| {
        (0..100_000_u32).try_for_each(|row| {
            last = row;
            if row == 1_000 {
                cancel.cancel();
            }
            table.add([number(row)])
        })
    });
    assert!(matches!(outcome, Err(Error::Cancelled)));
    assert!((1_000..1_100).contains(&last), "{last}");
}
