//! Allocation traces: one request's spans, and the totals of any number of requests in bounded memory.

mod advice;
mod bloat;
mod bursts;
mod collections;
mod column;
mod compare;
mod compare_gc;
mod comparison;
mod endpoint;
mod endpoint_summary;
mod file;
mod gate;
mod histogram;
mod line;
mod line_pool;
mod line_table;
mod names;
mod overlap;
mod recording;
mod span;
mod summary;
#[cfg(test)]
mod tests;
mod throttle;
mod totals;

pub use advice::{Advice, AdviceKind};
pub use bloat::{Pages, RssGrowth};
pub use bursts::{Allowed, Bursts, Seen, Segment, Unseen};
pub use collections::{Cause, Causes};
pub use comparison::Comparison;
pub use endpoint::{Endpoint, Sums};
pub use endpoint_summary::{AppLine, ByteSite, EndpointSummary, LineEstimate, SiteSummary, SpanSummary, UNSAMPLED};
pub use file::{FileRead, MAX_FILE_BYTES};
pub use histogram::{Histogram, Stats};
pub use line::Line;
pub use names::{Name, OTHER, clip};
pub use recording::{Held, Recording, Request, Used};
pub use span::Span;
pub use summary::Summary;
pub use throttle::{Policy, TraceThrottle, route_key};
pub use totals::{Settled, Totals};
