//! Finds the paths that lead to a collection of [`aside::TABLE`].

use super::{PathId, PathTable, Via};
use crate::aside::{self, What};
use crate::heap::{EdgeKind, Kind};

/// Only ActiveRecord's classes count for the owners that are named by a suffix alone.
fn owns(known: &str, owner: &str) -> bool {
    if known.contains("::") {
        owner.starts_with(known)
    } else {
        owner.starts_with("ActiveRecord::") && owner.ends_with(known)
    }
}

impl PathTable {
    /// Why growth here or below is harmless, if the path's last step is a known collection.
    pub(super) fn known_step(&self, path: PathId) -> Option<&'static str> {
        let name = self.name(path);
        // A dump has no names, so there any collection counts that one particular class owns.
        let unnamed = self.step(path).via == Via::Edge(EdgeKind::Unnamed)
            && matches!(self.class(path).kind, Kind::Array | Kind::Hash);
        let is_variable = name.starts_with(|first: char| first == '@' || first.is_ascii_uppercase());
        let owner = self.parent(path).filter(|_| unnamed || is_variable)?;
        let applies = |what: &What| match what {
            What::Variables(known, variables) => {
                (if unnamed { !known.ends_with("::") } else { variables.contains(&name) })
                    && (owns(known, &self.class(owner).name) || owns(known, &self.text(owner)))
            }
            What::TestQueryCache => name == "@map" && self.is_test_query_cache(owner),
            _ => false,
        };
        aside::TABLE.iter().find(|(what, _)| applies(what)).map(|&(_, reason)| reason)
    }

    /// From Rails 7.2, a pool pins its connection for the length of a transactional test.
    fn is_test_query_cache(&self, path: PathId) -> bool {
        self.class(path).name == "ActiveRecord::ConnectionAdapters::QueryCache::Store"
            && self.parent(path).is_some_and(|connection| self.name(connection) == "@pinned_connection")
    }

    /// Why growth on this path is harmless, if it lies under a known collection.
    pub fn known_reason(&self, path: PathId) -> Option<&'static str> {
        self.ancestry(path).find_map(|path| self.known_step(path))
    }
}
