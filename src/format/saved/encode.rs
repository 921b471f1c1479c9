//! Writes the body. `decode` mirrors it, function for function.

use super::tags::Tagged;
use super::wire::Output;
use crate::heap::{Definitions, Heap, Label, Lines, Origin, Site};
use crate::native::{Survivors, Usage};
use crate::{Cancel, Result, try_filled};
use std::io::{self, Write};

pub fn heap(heap: &Heap, out: &mut Output<impl Write>, cancel: &Cancel) -> Result<()> {
    origin(heap.origin(), out)?;
    out.list(heap.classes(), |out, class| named(out, class.kind, &class.name))?;
    labels(heap, out)?;
    objects(heap, out, cancel)?;
    module_names(heap, out)?;
    out.list(heap.roots(), |out, root| {
        named(out, root.kind, &root.name)?;
        let mut previous = 0;
        out.list(&root.nodes, |out, node| out.step(&mut previous, node.0))
    })?;
    sites(heap, out)?;
    lines(heap.lines(), out)?;
    out.optional(heap.definitions(), definitions)
}

fn origin(origin: &Origin, out: &mut Output<impl Write>) -> Result<()> {
    let Origin { caller, captured_at, pid, process, ruby, is_dump, usage } = origin;
    out.optional(caller.map(|node| node.0), Output::number)?;
    out.optional(captured_at.map(f64::to_bits), Output::number)?;
    out.optional(*pid, Output::number)?;
    out.optional(process.as_deref(), Output::text)?;
    out.optional(ruby.as_deref(), Output::text)?;
    out.number(*is_dump)?;
    out.optional((*usage != Usage::default()).then_some(usage), json)
}

fn json(out: &mut Output<impl Write>, value: &impl serde::Serialize) -> Result<()> {
    out.text(&serde_json::to_string(value).map_err(io::Error::from)?)
}

fn named(out: &mut Output<impl Write>, kind: impl Tagged, name: &str) -> Result<()> {
    out.number(kind.tag())?;
    out.text(name)
}

/// A key that may be data is not saved. No two labels may be equal, so it is numbered, and is hidden again when read.
fn labels(heap: &Heap, out: &mut Output<impl Write>) -> Result<()> {
    out.count(heap.labels().len())?;
    heap.labels().iter().enumerate().try_for_each(|(number, label)| match label.is_hidden() {
        true => named(out, label.kind, &format!("{}{number}", Label::HIDDEN_KEY)),
        false => named(out, label.kind, &label.name),
    })
}

/// Neighbours tend to point at neighbours, so a target is a step from the last one with the same label.
fn objects(heap: &Heap, out: &mut Output<impl Write>, cancel: &Cancel) -> Result<()> {
    let mut targets = try_filled(0, heap.labels().len())?;
    out.count(heap.object_count())?;
    heap.nodes().try_for_each(|node| {
        cancel.check()?;
        out.number(heap.class_id(node).0)?;
        out.number(heap.bytes(node))?;
        out.number(heap.length(node))?;
        out.list(heap.edges(node), |out, edge| {
            out.number(edge.label.0)?;
            out.step(&mut targets[edge.label.index()], edge.to.0)
        })
    })
}

fn module_names(heap: &Heap, out: &mut Output<impl Write>) -> Result<()> {
    let mut previous = 0;
    out.list(&heap.named_modules()?, |out, (node, name)| {
        out.step(&mut previous, node.0)?;
        out.text(name)
    })
}

fn sites(heap: &Heap, out: &mut Output<impl Write>) -> Result<()> {
    let (sites, site_ids) = heap.sites();
    out.list(sites, site)?;
    out.list(site_ids, |out, id| out.optional(id.map(|id| id.0), Output::number))
}

fn site(out: &mut Output<impl Write>, site: &Site) -> Result<()> {
    out.text(&site.file)?;
    out.number(site.line)?;
    out.text(&site.method)?;
    out.optional(site.allocated_in.as_deref(), Output::text)
}

fn lines(lines: &Lines, out: &mut Output<impl Write>) -> Result<()> {
    let (Lines { sites, sources, objects, lost, malloc }, mut previous) = (lines, 0);
    out.list(sites, site)?;
    out.list(sources, |out, name| out.text(name))?;
    out.list(objects, |out, made| {
        out.step(&mut previous, made.node.0)?;
        out.number(made.site.0)?;
        out.optional(made.source.map(|id| id.0), Output::number)?;
        out.number(made.weight)
    })?;
    out.optional(lost.as_deref(), Output::text)?;
    out.optional((*malloc != Survivors::Off).then_some(malloc), json)
}

fn definitions(out: &mut Output<impl Write>, definitions: &Definitions) -> Result<()> {
    let (Definitions { libraries, code, constants }, mut last_code, mut last_module) = (definitions, 0, 0);
    out.list(libraries, |out, name| out.text(name))?;
    out.list(code, |out, (node, library)| {
        out.step(&mut last_code, node.0)?;
        out.number(library.0)
    })?;
    out.list(constants, |out, constant| {
        out.step(&mut last_module, constant.module.0)?;
        out.number(constant.position)?;
        out.number(constant.library.0)
    })
}
