//! Allocation traces: one request's spans, and the totals of any number of requests in bounded memory.

mod advice;
mod bloat;
mod budget;
mod compare;
mod endpoint;
mod histogram;
mod names;
mod recording;
mod span;
mod summary;
#[cfg(test)]
mod tests;
mod totals;

pub use advice::{Advice, AdviceKind};
pub use bloat::{Held, Pages, RssGrowth};
pub use budget::{Budget, Policy, route_key};
pub use compare::Comparison;
pub use endpoint::{Endpoint, Sums};
pub use histogram::{Histogram, Stats};
pub use names::{Name, OTHER, clip};
pub use recording::{Recording, Request, Used};
pub use span::{Line, Span};
pub use summary::{AppLine, ByteSite, EndpointSummary, LineEstimate, SiteSummary, SpanSummary, Summary, UNSAMPLED};
pub use totals::{Settled, Totals};
