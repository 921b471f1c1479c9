//! Allocation traces: one request's spans, and the totals of any number of requests in bounded memory.

mod advice;
mod budget;
mod histogram;
mod names;
mod recording;
mod span;
mod summary;
#[cfg(test)]
mod tests;
mod totals;

pub use advice::{Advice, AdviceKind};
pub use budget::{Budget, Policy, route_key};
pub use histogram::{Histogram, Stats};
pub use names::{Name, OTHER};
pub use recording::{Recording, Request};
pub use span::{Line, Span};
pub use summary::{AppLine, EndpointSummary, LineEstimate, SiteSummary, SpanSummary, Summary};
pub use totals::{Endpoint, Totals};
