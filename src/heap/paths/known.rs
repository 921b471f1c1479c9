//! Finds the paths that lead to a collection of [`aside::TABLE`].

use super::{PathId, PathTable, Via};
use crate::aside::{self, Exemption, What};
use crate::heap::{Class, EdgeKind, Kind};
use rustc_hash::FxHashSet;
use std::cell::LazyCell;

/// The variable of a query cache that has its entries.
const QUERY_CACHE_MAP: &str = "@map";

/// The table's classes and variables. Few steps have one, so this spares the rest a search of the table.
pub(super) struct KnownNames(FxHashSet<&'static str>);

impl KnownNames {
    pub fn new() -> Self {
        let names = aside::TABLE.iter().flat_map(|(what, _)| match what {
            What::Instances(class) => std::slice::from_ref(class),
            What::Variables(_, variables) | What::TestVariables(variables) => variables,
            _ => &[],
        });
        Self(names.copied().chain([QUERY_CACHE_MAP]).collect())
    }

    /// Whether the path has a [`PathTable::known_step`].
    pub fn is_known(&self, table: &PathTable, path: PathId) -> bool {
        let is_listed = self.0.contains(table.name(path)) || self.0.contains(table.class(path).name.as_str());
        (is_listed || table.is_unnamed_collection(path)) && table.known_step(path).is_some()
    }
}

/// Only ActiveRecord's classes count for the owners that are named by a suffix alone.
fn owns(known: &str, owner: &str) -> bool {
    if known.contains("::") {
        owner.starts_with(known)
    } else {
        owner.starts_with("ActiveRecord::") && owner.ends_with(known)
    }
}

fn is_test(class: &str) -> bool {
    class.starts_with("RSpec::ExampleGroups::") || class.ends_with("Test") || class.contains("TestCase")
}

impl PathTable {
    /// Why growth here or below may be harmless, if the path's last step is a known collection.
    pub(crate) fn known_step(&self, path: PathId) -> Option<&'static Exemption> {
        let (name, class, owner) = (self.name(path), self.class(path), self.parent(path)?);
        let (unnamed, owner_text) = (self.is_unnamed_collection(path), LazyCell::new(|| self.text(owner)));
        let is_variable = name.starts_with(|first: char| first == '@' || first.is_ascii_uppercase());
        let applies = |what: &What| match what {
            What::Instances(known) => class.name == *known,
            _ if !unnamed && !is_variable => false,
            What::Variables(known, variables) => {
                (if unnamed { !known.ends_with("::") } else { variables.contains(&name) })
                    && (owns(known, &self.class(owner).name) || owns(known, &owner_text))
            }
            What::TestVariables(variables) => variables.contains(&name) && is_test(&self.class(owner).name),
            What::TestQueryCache => name == QUERY_CACHE_MAP && self.is_test_query_cache(owner),
            _ => false,
        };
        aside::find(applies)
    }

    /// A dump has no names, so there any collection counts that one particular class owns.
    fn is_unnamed_collection(&self, path: PathId) -> bool {
        self.step(path).via == Via::Edge(EdgeKind::Unnamed) && matches!(self.class(path).kind, Kind::Array | Kind::Hash)
    }

    /// Code keeps the object that Ruby makes to show it, and reading a bound has Ruby make those.
    pub(crate) fn is_code_wrapper(&self, path: PathId) -> bool {
        self.class(path).name == "RubyVM::InstructionSequence"
            && self.parent(path).is_some_and(|code| self.class(code).name == Class::ISEQ)
    }

    /// From Rails 7.2, a pool pins its connection for the length of a transactional test.
    fn is_test_query_cache(&self, path: PathId) -> bool {
        self.class(path).name == "ActiveRecord::ConnectionAdapters::QueryCache::Store"
            && self.parent(path).is_some_and(|connection| self.name(connection) == "@pinned_connection")
    }

    /// Why growth here may be harmless, if the path lies under a known collection.
    pub fn known_reason(&self, path: PathId) -> Option<&'static Exemption> {
        self.ancestry(path).find_map(|path| self.known_step(path))
    }
}
