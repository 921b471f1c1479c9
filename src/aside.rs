//! Everything that may grow and still be no finding, each with the reason that a report gives.

use Until::{Committed, Full};
use What::{
    CallCaches, EachReload, Executing, InFlight, Instances, OwnGarbage, TestQueryCache, TestVariables, Tool, Variables,
};

/// A reason to set a holder aside. It is written as its text.
#[derive(Debug, PartialEq, Eq, serde::Serialize)]
#[serde(transparent)]
pub struct Exemption {
    pub text: &'static str,
    #[serde(skip)]
    pub until: Option<Until>,
}

/// What must be checked before growth that goes on is exempt.
#[derive(Debug, PartialEq, Eq)]
pub enum Until {
    /// Only a transaction that a test opened, and never commits, is exempt.
    Committed,
    /// A cache that only the app's own names bound is exempt until it is larger than those make it.
    Full,
}

const fn always(text: &'static str) -> Exemption {
    Exemption { text, until: None }
}

const fn until(until: Until, text: &'static str) -> Exemption {
    Exemption { text, until: Some(until) }
}

// These are set aside for how they grow, or because the user said so.
pub(crate) static SLOWING: Exemption = always("Its growth slowed or stopped, as a cache's does.");
pub(crate) static FIXED_SLOTS: Exemption = always("It fills a collection whose size is fixed.");
pub(crate) static FILLING: Exemption = always("It is still filling, and the code bounds it.");
pub(crate) static UNCOLLECTED: Exemption = always("A GC prunes this table of the VM's, and none was forced.");
pub(crate) static LOADED: Exemption = always("It is code that was loaded, which happens once.");
pub(crate) static IGNORED: Exemption = always("It matches ignore_patterns or ignored_classes.");
// These exempt nothing. They make the run inconclusive.
pub(crate) static UNSURE: Exemption = always("Its growth is too uneven to judge.");
pub(crate) static TOO_SMALL: Exemption = always("It grew in every capture, but too little to tell from warming up.");

impl Exemption {
    pub(crate) fn is_doubt(&self) -> bool {
        [&UNSURE, &TOO_SMALL].contains(&self)
    }
}

/// What is set aside by name. No threshold tells these from a slow leak, so they are declared.
pub enum What {
    /// Part of the name of a class or module, and its variables or constants.
    Variables(&'static str, &'static [&'static str]),
    /// Variables of a running test.
    TestVariables(&'static [&'static str]),
    /// A class's instances, and a list of them.
    Instances(&'static str),
    /// Rails turns the query cache on around each test. Elsewhere it may have no limit, so only a test's is known.
    TestQueryCache,
    /// Parts of a path. They apply only where one request or job is measured from inside the server.
    InFlight(&'static [&'static str]),
    /// The same for what Rails is sure to drop as the request ends, so a small rise in a worker is no doubt either.
    Executing(&'static [&'static str]),
    /// A holder's whole path. It applies only where each cycle reloads the code.
    EachReload(&'static str),
    /// The source of a Ruby Regexp, for `Noise.default_patterns`. Only heapscope's own exempts growth that goes on.
    Tool(&'static str),
    /// Classes whose bytes do not count while their number stays the same.
    CallCaches(&'static [&'static str]),
    /// Classes, and the most objects and bytes of each that one snapshot leaves.
    OwnGarbage(&'static [&'static str], u64, u64),
}

const RESOLVER: &str = "ActionView's resolver cache is still filling. The template names, formats and locales that are asked for bound it.";
const TRANSLITERATORS: &str = "I18n builds a transliterator for each locale that is used.";
const IN_FLIGHT: &str = "It belongs to a request or job that is still in flight, and goes when that ends.";

#[rustfmt::skip]
pub static TABLE: &[(What, Exemption)] = &[
    (Variables("RSpec::Mocks::", &["@messages_received", "@invocation_order", "@expectations", "@stubs", "@proxies",
        "@constant_mutators", "@observed_methods", "@chains_by_method_name", "@played_methods"]),
        always("RSpec records stubs and their calls until the example ends.")),
    (Variables("Mocha::", &["@invocations", "@expectations", "@mocks", "@stubba_methods", "@state_machines"]),
        always("Mocha records stubs and their calls until the test ends.")),
    (Variables("Minitest::Mock", &["@actual_calls", "@expected_calls"]),
        always("Minitest records the calls to a mock until the test ends.")),
    (Variables("WebMock::", &["@requested_signatures", "@request_stubs"]),
        always("WebMock records stubbed requests until the test ends.")),
    (Variables("WebMock::Util::URI", &["ADDRESSABLE_URIS", "NORMALIZED_URIS"]),
        always("WebMock remembers each URL that a test stubs or requests.")),
    (Variables("ActiveJob::QueueAdapters::TestAdapter", &["@enqueued_jobs", "@performed_jobs"]),
        always("ActiveJob's test adapter keeps every job until the test ends.")),
    (Variables("Sidekiq::Queues", &["@jobs_by_queue", "@jobs_by_class", "@jobs_by_worker"]),
        always("Sidekiq's fake mode keeps every job until the test clears it.")),
    (Variables("Mail::TestMailer", &["@@deliveries"]),
        always("The test delivery method keeps every mail until the test clears it.")),
    (Variables("ActionCable::SubscriptionAdapter::Test", &["@channels_data"]),
        always("Action Cable's test adapter keeps every broadcast until the test ends.")),
    (Variables("Transaction", &["@records", "@lazy_enrollment_records", "@callbacks"]),
        until(Committed, "A test's fixture transaction keeps its records until it ends.")),
    (Variables("TransactionState", &["@children"]),
        until(Committed, "A test's fixture transaction keeps its savepoints until it ends.")),
    (Variables("ActionView::", &["@unbound_templates"]), until(Full, RESOLVER)),
    (Variables("ActionView::Resolver::Cache", &["@query_cache", "@data"]), until(Full, RESOLVER)),
    (Variables("I18n::Backend::", &["@transliterators"]), until(Full, TRANSLITERATORS)),
    // An app's backend is often of its own class.
    (Variables("I18n::Config.@@backend", &["@transliterators"]), until(Full, TRANSLITERATORS)),
    (TestVariables(&["@rendered", "@_rendered_views"]),
        always("A view test keeps all that it rendered until it ends.")),
    (Instances("ActiveSupport::Testing::ErrorReporterAssertions::ErrorCollector::Report"),
        always("assert_error_reported keeps each error that is reported until its block ends.")),
    (Instances("ActiveSupport::Testing::EventReporterAssertions::EventCollector::Event"),
        always("assert_event_reported keeps each event that is reported until its block ends.")),
    (TestQueryCache,
        always("The query cache of a test's connection is still filling. It is cleared when the test ends.")),
    (InFlight(&["<stack>", ".@thread_query_caches", "[:request_store]", ".@active_support_execution_state",
        "[:current_attributes_instances]", "LocalCacheRegistry"]), always(IN_FLIGHT)),
    (Executing(&[".@query_cache", ".@executor.@active"]), always(IN_FLIGHT)),
    (EachReload("ActiveSupport.@loaded[*]"),
        always("Rails notes each run of a load hook, and a reload runs after_routes_loaded. That is one small object.")),
    (EachReload("SQLite3::ForkSafety.@databases"),
        always("sqlite3 keeps a WeakRef for each connection that it opened, and a reload opens a new one.")),
    (Tool(r"^RubyVM\b"), always("The VM keeps compiled code.")),
    (Tool(r"^Zeitwerk\b"), always("The code loader grows as code loads.")),
    (Tool(r"^Bootsnap\b"), always("The code loader grows as code loads.")),
    (Tool(r"^ActiveSupport::Dependencies\b"), always("The code loader grows as code loads.")),
    (Tool("^HeapScope::"), always("It is heapscope's own.")),
    (CallCaches(&["Class", "Module", "RubyVM", "(included module)", "(internal Class)", "(iseq)"]),
        always("They hold call caches, and so get larger when code merely runs.")),
    (OwnGarbage(&["Array", "Hash", "Range", "String"], 50, 8192),
        always("Taking a snapshot leaves this garbage, which the next one counts.")),
];

/// The reason of the first row that applies.
pub(crate) fn find(applies: impl Fn(&What) -> bool) -> Option<&'static Exemption> {
    TABLE.iter().find(|(what, _)| applies(what)).map(|(_, exemption)| exemption)
}

/// Why a path is a request's own, if it is.
pub(crate) fn in_flight(path: &str) -> Option<&'static Exemption> {
    find(|what| matches!(what, InFlight(parts) | Executing(parts) if parts.iter().any(|part| path.contains(part))))
}

/// Why a path cannot outlast its request, if it cannot.
pub(crate) fn executing(path: &str) -> Option<&'static Exemption> {
    find(|what| matches!(what, Executing(parts) if parts.iter().any(|part| path.contains(part))))
}

/// Why reloading the code adds to a holder, if it does.
pub(crate) fn each_reload(path: &str) -> Option<&'static Exemption> {
    find(|what| matches!(what, EachReload(known) if *known == path))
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
