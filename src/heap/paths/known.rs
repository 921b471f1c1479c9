//! The collections that grow steadily and are no leak. No threshold tells these from a slow one, so they are declared.

use super::{PathId, PathTable, Via};
use crate::heap::{EdgeKind, Kind};

struct Known {
    /// Part of the name of the object's class, or of the module, that has the variable or constant.
    owner: &'static str,
    variables: &'static [&'static str],
    reason: &'static str,
}

const RESOLVER: &str = "ActionView's resolver cache is still filling. The template names, formats and locales that are asked for bound it.";

/// Rails turns the query cache on around each test. Elsewhere it may have no limit, so only a test's is known.
const TEST_QUERY_CACHE: &str =
    "The query cache of a test's connection is still filling. It is cleared when the test ends.";

const KNOWN: &[Known] = &[
    Known {
        owner: "RSpec::Mocks::",
        variables: &[
            "@messages_received",
            "@invocation_order",
            "@expectations",
            "@stubs",
            "@proxies",
            "@constant_mutators",
            "@observed_methods",
            "@chains_by_method_name",
            "@played_methods",
        ],
        reason: "RSpec records stubs and their calls until the example ends.",
    },
    Known {
        owner: "Mocha::",
        variables: &["@invocations", "@expectations", "@mocks", "@stubba_methods", "@state_machines"],
        reason: "Mocha records stubs and their calls until the test ends.",
    },
    Known {
        owner: "Minitest::Mock",
        variables: &["@actual_calls", "@expected_calls"],
        reason: "Minitest records the calls to a mock until the test ends.",
    },
    Known {
        owner: "WebMock::",
        variables: &["@requested_signatures", "@request_stubs"],
        reason: "WebMock records stubbed requests until the test ends.",
    },
    Known {
        owner: "WebMock::Util::URI",
        variables: &["ADDRESSABLE_URIS", "NORMALIZED_URIS"],
        reason: "WebMock remembers each URL that a test stubs or requests.",
    },
    Known {
        owner: "ActiveJob::QueueAdapters::TestAdapter",
        variables: &["@enqueued_jobs", "@performed_jobs"],
        reason: "ActiveJob's test adapter keeps every job until the test ends.",
    },
    Known {
        owner: "Sidekiq::Queues",
        variables: &["@jobs_by_queue", "@jobs_by_class", "@jobs_by_worker"],
        reason: "Sidekiq's fake mode keeps every job until the test clears it.",
    },
    Known {
        owner: "Mail::TestMailer",
        variables: &["@@deliveries"],
        reason: "The test delivery method keeps every mail until the test clears it.",
    },
    Known {
        owner: "ActionCable::SubscriptionAdapter::Test",
        variables: &["@channels_data"],
        reason: "Action Cable's test adapter keeps every broadcast until the test ends.",
    },
    Known {
        owner: "Transaction",
        variables: &["@records", "@lazy_enrollment_records", "@callbacks"],
        reason: "An open transaction, such as a test's fixture transaction, keeps its records until it ends.",
    },
    Known {
        owner: "TransactionState",
        variables: &["@children"],
        reason: "An open transaction, such as a test's fixture transaction, keeps its savepoints until it ends.",
    },
    Known {
        owner: "ActiveSupport::Cache::MemoryStore",
        variables: &["@data", "@key_access"],
        reason: "ActiveSupport's MemoryStore is still filling. Its size option bounds it, at 32 MB by default.",
    },
    Known {
        owner: "StatementPool",
        variables: &["@cache"],
        reason: "ActiveRecord's statement pool is still filling. statement_limit bounds it, at 1,000 by default.",
    },
    Known { owner: "ActionView::", variables: &["@unbound_templates"], reason: RESOLVER },
    Known { owner: "ActionView::Resolver::Cache", variables: &["@query_cache", "@data"], reason: RESOLVER },
    Known {
        owner: "I18n::Backend::",
        variables: &["@transliterators"],
        reason: "I18n builds a transliterator for each locale that is used.",
    },
];

/// Only ActiveRecord's classes count for the owners that are named by a suffix alone.
fn owns(known: &Known, owner: &str) -> bool {
    if known.owner.contains("::") {
        owner.starts_with(known.owner)
    } else {
        owner.starts_with("ActiveRecord::") && owner.ends_with(known.owner)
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
        if name == "@map" && self.is_test_query_cache(owner) {
            return Some(TEST_QUERY_CACHE);
        }
        let applies =
            |known: &&Known| if unnamed { !known.owner.ends_with("::") } else { known.variables.contains(&name) };
        let mut candidates = KNOWN.iter().filter(applies);
        candidates.find(|k| owns(k, &self.class(owner).name) || owns(k, &self.text(owner))).map(|known| known.reason)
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
