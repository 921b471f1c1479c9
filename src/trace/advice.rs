//! What to do about the totals, as sentences that every rendering shares.

use super::bloat::explains;
use super::{Causes, EndpointSummary, RssGrowth, SpanSummary};
use crate::words::{bytes, count, objects};
use serde::Serialize;
use std::collections::BTreeMap;

/// Below this share of all request time, even removing every allocation would hardly be felt.
const HIGH_GC_SHARE: f64 = 0.05;
/// An endpoint's 95th percentile of GC time. Long pauses hurt a few requests even where the overall share is low.
const LONG_PAUSE_MS: f64 = 50.0;
/// A span's mean time in a request. People begin to notice a wait at about this length.
const SLOW_SPAN_MS: f64 = 100.0;
/// A span's mean objects in a request. Fewer cost about a millisecond, and cannot be why it is slow.
const MANY_ALLOCATIONS: f64 = 10_000.0;
/// Above this share of a span's allocations, its children explain too little of it.
const MOSTLY_OWN: f64 = 0.5;
/// A line that makes a smaller share of a span's objects is no place to start.
const WORTH_A_LOOK: f64 = 0.01;
/// How many endpoints, spans or lines are named.
const NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AdviceKind {
    Bloat,
    Ranking,
    NoCounts,
    NoAttention,
    HighGc,
    SlowSpan,
    SlowElsewhere,
}

/// The text holds names from the process, so whoever shows it escapes it.
#[derive(Debug, Serialize)]
pub struct Advice<'a> {
    pub kind: AdviceKind,
    /// The endpoint to look at, if it is about one.
    pub endpoint: Option<&'a str>,
    pub text: String,
}

/// Those of `endpoints` that bloat come first. The first piece of advice is the headline.
pub(super) fn advise<'a>(endpoints: &[EndpointSummary<'a>]) -> Vec<Advice<'a>> {
    let has_bytes = endpoints.iter().any(|endpoint| endpoint.allocated_bytes.is_some());
    let bloating = endpoints.iter().take(NAMED).filter(|endpoint| endpoint.rss_growth.bloat().is_some());
    let mut advice: Vec<_> = bloating
        .map(|it| Advice { kind: AdviceKind::Bloat, endpoint: Some(it.name), text: bloating_endpoint(it, has_bytes) })
        .collect();
    let (is_bloated, gc) = (!advice.is_empty(), GcTime::of(endpoints));
    let mut largest: Vec<_> = endpoints.iter().collect();
    largest.sort_by(|a, b| b.total_allocations.total_cmp(&a.total_allocations));
    let Some(first) = largest.first() else { return advice };
    if endpoints.iter().all(|endpoint| endpoint.allocations.is_none()) {
        let text = format!("No request's allocations were counted. {}.", gc.describe());
        advice.push(Advice { kind: AdviceKind::NoCounts, endpoint: None, text });
        return advice;
    }
    advice.push(ranking(first));
    let slow_spans = slow_spans(endpoints);
    if gc.is_high() {
        let largest = largest.iter().take(NAMED).filter(|endpoint| endpoint.share > 0.0);
        let largest: Vec<_> = largest.map(|it| format!("{} ({})", it.name, percent(it.share))).collect();
        let remedy = if let Some(name) = asks_for_collections(endpoints) {
            format!("Code asked for most of the collections, as GC.start does, so look for that call in {name}.")
        } else if largest.is_empty() {
            "The counted requests allocate nothing, so other work causes it.".into()
        } else {
            format!("A pause falls on any request, so start with the largest allocators: {}.", largest.join(", "))
        };
        advice.push(Advice { kind: AdviceKind::HighGc, endpoint: None, text: format!("{}. {remedy}", gc.describe()) });
    } else if slow_spans.is_empty() && !is_bloated {
        advice.push(calm(endpoints, &gc));
    }
    advice.extend(slow_spans);
    advice
}

/// The endpoint that asks for most, if over half of all collections were asked for.
fn asks_for_collections<'a>(endpoints: &[EndpointSummary<'a>]) -> Option<&'a str> {
    let counted = || endpoints.iter().filter_map(|it| Some((it.name, &it.collections.as_ref()?.by_cause)));
    let sum = |count: fn(&Causes) -> u64| counted().map(|(_, causes)| count(causes) as f64).sum::<f64>();
    let (name, _) = counted().max_by_key(|(_, causes)| causes.asked_for())?;
    (sum(Causes::asked_for) > sum(Causes::total) / 2.0).then_some(name)
}

fn ranking<'a>(first: &EndpointSummary<'a>) -> Advice<'a> {
    let text = match first.allocations.filter(|_| first.share > 0.0) {
        Some(stats) => {
            format!(
                "{} makes {} of all allocations: {} a request.",
                first.name,
                percent(first.share),
                objects(stats.mean)
            )
        }
        None => "The counted requests allocated nothing.".into(),
    };
    Advice { kind: AdviceKind::Ranking, endpoint: Some(first.name), text }
}

/// For when GC time is low and no slow span allocates much.
fn calm<'a>(endpoints: &[EndpointSummary<'a>], gc: &GcTime) -> Advice<'a> {
    // The traced requests' time where there is one, because that is what the spans were judged by.
    let mean_ms = |it: &EndpointSummary| match it.duration_ms {
        Some(all) if it.root.calls == 0.0 => all.mean,
        _ => it.root.duration_ms,
    };
    let slowest = endpoints.iter().max_by(|a, b| mean_ms(a).total_cmp(&mean_ms(b)));
    let Some(slow) = slowest.filter(|endpoint| mean_ms(endpoint) >= SLOW_SPAN_MS) else {
        let text = format!("Allocations need no attention. {}, and no span is slow.", gc.describe());
        return Advice { kind: AdviceKind::NoAttention, endpoint: None, text };
    };
    let verdict = match slow.allocations {
        Some(stats) => format!("it makes {}, so look for another cause", objects(stats.mean)),
        None => "none of its requests was counted yet".into(),
    };
    let text = format!("{}. {} takes {} ms, but {verdict}.", gc.describe(), slow.name, count(mean_ms(slow)));
    Advice { kind: AdviceKind::SlowElsewhere, endpoint: Some(slow.name), text }
}

struct GcTime<'a> {
    share: f64,
    /// The endpoint with the longest pauses and their 95th percentile, if they are long.
    long_pauses: Option<(&'a str, f64)>,
}

impl<'a> GcTime<'a> {
    fn of(endpoints: &[EndpointSummary<'a>]) -> Self {
        let timed = || endpoints.iter().filter_map(|it| Some((it, it.gc_ms?, it.duration_ms?)));
        let in_gc: f64 = timed().map(|(it, gc, _)| gc.mean * it.requests as f64).sum();
        let in_all: f64 = timed().map(|(it, _, duration)| duration.mean * it.requests as f64).sum();
        let longest = timed().map(|(it, gc, _)| (it.name, gc.p95)).max_by(|a, b| a.1.total_cmp(&b.1));
        Self {
            share: if in_all > 0.0 { (in_gc / in_all).min(1.0) } else { 0.0 },
            long_pauses: longest.filter(|&(_, ms)| ms >= LONG_PAUSE_MS),
        }
    }

    fn is_high(&self) -> bool {
        self.share >= HIGH_GC_SHARE || self.long_pauses.is_some()
    }

    fn describe(&self) -> String {
        let level = if self.is_high() { "high" } else { "low" };
        let pauses = self.long_pauses.map(|(name, ms)| format!(", and {} ms in {name} at p95", count(ms)));
        format!("GC time is {level}: {} of request time{}", percent(self.share), pauses.unwrap_or_default())
    }
}

/// Those that allocate most over all requests first.
fn slow_spans<'a>(endpoints: &[EndpointSummary<'a>]) -> Vec<Advice<'a>> {
    let mut found = Vec::new();
    for endpoint in endpoints {
        find_slow(&endpoint.root, &mut |span| found.push((endpoint, span)));
    }
    let total = |(endpoint, span): &(&EndpointSummary, &SpanSummary)| {
        span.allocations.unwrap_or(0.0) * endpoint.requests as f64
    };
    found.sort_by(|a, b| total(b).total_cmp(&total(a)));
    found.into_iter().take(NAMED).map(|(endpoint, span)| slow_span(endpoint, span)).collect()
}

/// Every span above a slow one is slow too, so one is named only if it would be without its slow children.
fn find_slow<'s, 'a>(span: &'s SpanSummary<'a>, found: &mut impl FnMut(&'s SpanSummary<'a>)) {
    let cost = |span: &SpanSummary| (span.duration_ms, span.allocations.unwrap_or(0.0));
    let is_costly = |(ms, allocations): (f64, f64)| ms >= SLOW_SPAN_MS && allocations >= MANY_ALLOCATIONS;
    let costly_children = || span.children.iter().filter(|child| is_costly(cost(child)));
    if is_costly(costly_children().map(cost).fold(cost(span), |rest, child| (rest.0 - child.0, rest.1 - child.1))) {
        found(span);
    }
    costly_children().for_each(|child| find_slow(child, found));
}

fn slow_span<'a>(endpoint: &EndpointSummary<'a>, span: &SpanSummary<'a>) -> Advice<'a> {
    let (allocations, own) = (span.allocations.unwrap_or(0.0), span.self_allocations.unwrap_or(0.0));
    // A Rails action's span has its endpoint's name, and slightly lower figures.
    let subject = match span.name {
        name if std::ptr::eq(span, &endpoint.root) => name.into(),
        name if name == endpoint.name => format!("In {name}, the span of the same name"),
        name => format!("In {}, {name}", endpoint.name),
    };
    let mut text = format!("{subject} takes {} ms and makes {}.", count(span.duration_ms), objects(allocations));
    let mut lines = BTreeMap::new();
    add_app_lines(span, &mut lines);
    let mut lines: Vec<_> = lines.into_iter().collect();
    // A name in brackets, such as "(other)", is no line to open.
    lines.retain(|&(site, made)| !site.starts_with('(') && made / allocations >= WORTH_A_LOOK);
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    let lines: Vec<_> =
        lines.iter().take(NAMED).map(|(site, n)| format!("{site} ({})", percent(n / allocations))).collect();
    if !lines.is_empty() {
        text += &format!(" Look at {}.", lines.join(", "));
    }
    if own / allocations > MOSTLY_OWN {
        text += &format!(
            " {} of the objects are made outside any inner span. Wrap parts of it in HeapScope.span to see which makes them.",
            percent(own / allocations)
        );
    }
    Advice { kind: AdviceKind::SlowSpan, endpoint: Some(endpoint.name), text }
}

fn add_app_lines<'a>(span: &SpanSummary<'a>, lines: &mut BTreeMap<&'a str, f64>) {
    for (line, allocations) in span.sites.iter().flat_map(|site| site.by_app_line()) {
        *lines.entry(line).or_default() += allocations;
    }
    span.children.iter().for_each(|child| add_app_lines(child, lines));
}

fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".into() } else { format!("{:.0}%", (share * 100.0).round()) }
}

/// What to say about an endpoint that bloats. `has_bytes` is whether any endpoint's bytes were counted.
fn bloating_endpoint(endpoint: &EndpointSummary, has_bytes: bool) -> String {
    let RssGrowth { total, max } = endpoint.rss_growth;
    let [one, all] = [max, total].map(|it| bytes(it as f64));
    let in_all = if one == all { String::new() } else { format!(", and by {all} in all") };
    let largest = endpoint.allocated_bytes.filter(|it| explains(it.max as u64, max)).and(endpoint.byte_sites.first());
    let line = match (endpoint.held.filter(|held| explains(held.bytes, max)), largest) {
        (Some(held), _) => format!("{} held {} at once.", held.site, bytes(held.site_bytes as f64)),
        (None, Some(line)) => format!("{} allocates most: {} a request.", line.site, bytes(line.bytes)),
        _ if has_bytes => "No traced request has done that yet, so there is no line. Its next ones are traced.".into(),
        _ => "Set trace_bytes to true to get the line.".into(),
    };
    format!(
        "{} bloats its process: one request raised RSS by {one}{in_all}. {line} \
         Work in batches (find_each, in_batches), or stream the response, so that less is held at once.",
        endpoint.name
    )
}
