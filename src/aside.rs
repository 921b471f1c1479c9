//! Everything that may grow and still be no finding, each with the reason that a report gives.

use What::{CallCaches, InFlight, OwnGarbage, TestQueryCache, Tool, Variables};

// These are set aside for how they grow, or because the user said so.
pub(crate) const SLOWING: &str = "Its growth slowed or stopped, as a cache's does.";
pub(crate) const FIXED_SLOTS: &str = "It fills a collection whose size is fixed.";
pub(crate) const TOO_SMALL: &str =
    "It grew in every capture, but too little to tell from traffic. A longer run would tell.";
pub(crate) const UNCOLLECTED: &str = "A GC prunes this table of the VM's, and none was forced.";
pub(crate) const IGNORED: &str = "It matches ignore_patterns or ignored_classes.";

/// What is set aside by name. No threshold tells these from a slow leak, so they are declared.
pub enum What {
    /// Part of the name of a class or module, and its variables or constants.
    Variables(&'static str, &'static [&'static str]),
    /// Rails turns the query cache on around each test. Elsewhere it may have no limit, so only a test's is known.
    TestQueryCache,
    /// Parts of a path. They apply only where one request or job is measured from inside the server.
    InFlight(&'static [&'static str]),
    /// The source of a Ruby Regexp, for `Noise.default_patterns`.
    Tool(&'static str),
    /// Classes whose bytes do not count while their number stays the same.
    CallCaches(&'static [&'static str]),
    /// Classes, and the most objects and bytes of each that one snapshot leaves.
    OwnGarbage(&'static [&'static str], u64, u64),
}

const RESOLVER: &str = "ActionView's resolver cache is still filling. The template names, formats and locales that are asked for bound it.";

#[rustfmt::skip]
pub const TABLE: &[(What, &str)] = &[
    (Variables("RSpec::Mocks::", &["@messages_received", "@invocation_order", "@expectations", "@stubs", "@proxies",
        "@constant_mutators", "@observed_methods", "@chains_by_method_name", "@played_methods"]),
        "RSpec records stubs and their calls until the example ends."),
    (Variables("Mocha::", &["@invocations", "@expectations", "@mocks", "@stubba_methods", "@state_machines"]),
        "Mocha records stubs and their calls until the test ends."),
    (Variables("Minitest::Mock", &["@actual_calls", "@expected_calls"]),
        "Minitest records the calls to a mock until the test ends."),
    (Variables("WebMock::", &["@requested_signatures", "@request_stubs"]),
        "WebMock records stubbed requests until the test ends."),
    (Variables("WebMock::Util::URI", &["ADDRESSABLE_URIS", "NORMALIZED_URIS"]),
        "WebMock remembers each URL that a test stubs or requests."),
    (Variables("ActiveJob::QueueAdapters::TestAdapter", &["@enqueued_jobs", "@performed_jobs"]),
        "ActiveJob's test adapter keeps every job until the test ends."),
    (Variables("Sidekiq::Queues", &["@jobs_by_queue", "@jobs_by_class", "@jobs_by_worker"]),
        "Sidekiq's fake mode keeps every job until the test clears it."),
    (Variables("Mail::TestMailer", &["@@deliveries"]),
        "The test delivery method keeps every mail until the test clears it."),
    (Variables("ActionCable::SubscriptionAdapter::Test", &["@channels_data"]),
        "Action Cable's test adapter keeps every broadcast until the test ends."),
    (Variables("Transaction", &["@records", "@lazy_enrollment_records", "@callbacks"]),
        "An open transaction, such as a test's fixture transaction, keeps its records until it ends."),
    (Variables("TransactionState", &["@children"]),
        "An open transaction, such as a test's fixture transaction, keeps its savepoints until it ends."),
    (Variables("ActiveSupport::Cache::MemoryStore", &["@data", "@key_access"]),
        "ActiveSupport's MemoryStore is still filling. Its size option bounds it, at 32 MB by default."),
    (Variables("StatementPool", &["@cache"]),
        "ActiveRecord's statement pool is still filling. statement_limit bounds it, at 1,000 by default."),
    (Variables("ActionView::", &["@unbound_templates"]),
        RESOLVER),
    (Variables("ActionView::Resolver::Cache", &["@query_cache", "@data"]),
        RESOLVER),
    (Variables("I18n::Backend::", &["@transliterators"]),
        "I18n builds a transliterator for each locale that is used."),
    (TestQueryCache,
        "The query cache of a test's connection is still filling. It is cleared when the test ends."),
    (InFlight(&["<stack>", ".@query_cache", ".@thread_query_caches", ".@executor.@active", "[:request_store]",
        ".@active_support_execution_state", "[:current_attributes_instances]", "LocalCacheRegistry"]),
        "It belongs to a request or job that is still in flight, and goes when that ends."),
    (Tool(r"^RubyVM\b"), "The VM keeps compiled code."),
    (Tool(r"^Zeitwerk\b"), "The code loader grows as code loads."),
    (Tool(r"^Bootsnap\b"), "The code loader grows as code loads."),
    (Tool(r"^ActiveSupport::Dependencies\b"), "The code loader grows as code loads."),
    (Tool("^HeapScope::"), "It is heapscope's own."),
    (CallCaches(&["Class", "Module", "RubyVM", "(included module)", "(internal Class)", "(iseq)"]),
        "They hold call caches, and so get larger when code merely runs."),
    (OwnGarbage(&["Array", "Hash", "Range", "String"], 50, 8192),
        "Taking a snapshot leaves this garbage, which the next one counts."),
];

/// Why a path is a request's own, if it is.
pub(crate) fn in_flight(path: &str) -> Option<&'static str> {
    let applies = |what: &What| matches!(what, InFlight(parts) if parts.iter().any(|part| path.contains(part)));
    TABLE.iter().find(|(what, _)| applies(what)).map(|&(_, reason)| reason)
}

pub fn tool_patterns() -> Vec<&'static str> {
    TABLE.iter().filter_map(|(what, _)| if let Tool(source) = what { Some(*source) } else { None }).collect()
}

pub fn call_cache_classes() -> Vec<&'static str> {
    TABLE.iter().flat_map(|(what, _)| if let CallCaches(classes) = what { *classes } else { &[] }).copied().collect()
}

/// The most objects and bytes of a class that one snapshot leaves as garbage.
pub fn own_garbage(class: &str) -> (u64, u64) {
    let amounts = TABLE.iter().find_map(|(what, _)| match what {
        OwnGarbage(classes, objects, bytes) if classes.contains(&class) => Some((*objects, *bytes)),
        _ => None,
    });
    amounts.unwrap_or_default()
}
