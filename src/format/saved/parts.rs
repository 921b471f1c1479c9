//! The parts of a file that every version writes alike. Each is written and read side by side.

use super::tags::Tagged;
use super::wire::{Input, Output, damaged};
use crate::Result;
use crate::heap::{HeapBuilder, Lines, Made, NodeId, Origin, SavedReading, Site, SiteId, SourceId};
use crate::native::{Memory, Survivors, Usage};
use std::io::{self, BufRead};

pub fn read_named<K: Tagged>(input: &mut Input<impl BufRead>) -> Result<(K, String)> {
    Ok((K::from_tag(input.number()?)?, input.text()?))
}

pub fn write_origin(out: &mut Output, origin: &Origin) -> Result<()> {
    let Origin { caller, captured_at, pid, process, ruby, is_dump, usage, bounds } = origin;
    out.optional(caller.map(|node| node.0), Output::number)?;
    out.optional(captured_at.map(f64::to_bits), Output::number)?;
    out.optional(*pid, Output::number)?;
    out.optional(process.as_deref(), Output::text)?;
    out.optional(ruby.as_deref(), Output::text)?;
    out.number(*is_dump)?;
    out.optional((*usage != Usage::default()).then_some(usage), write_json)?;
    out.optional((!bounds.is_empty()).then_some(bounds), write_json)
}

pub fn read_origin(input: &mut Input<impl BufRead>, version: u16) -> Result<Origin> {
    let origin = Origin {
        caller: input.optional(Input::number)?.map(NodeId),
        captured_at: input.optional(Input::number)?.map(f64::from_bits),
        pid: input.optional(Input::number)?,
        process: input.optional(Input::text)?,
        ruby: input.optional(Input::text)?,
        is_dump: input.flag()?,
        usage: if version >= 2 { input.optional(read_usage)?.unwrap_or_default() } else { Usage::default() },
        bounds: if version >= 6 { input.optional(read_bounds)?.unwrap_or_default() } else { Vec::new() },
    };
    if origin.captured_at.is_none_or(f64::is_finite) { Ok(origin) } else { Err(damaged("its time is no number")) }
}

pub fn write_sites(out: &mut Output, (sites, site_ids): (&[Site], &[Option<SiteId>])) -> Result<()> {
    out.list(sites, write_site)?;
    out.list(site_ids, |out, id| out.optional(id.map(|id| id.0), Output::number))
}

pub fn read_sites(input: &mut Input<impl BufRead>, builder: &mut HeapBuilder) -> Result<()> {
    builder.sites(input.list(read_site)?, input.list(|input| Ok(input.optional(Input::number)?.map(SiteId)))?);
    Ok(())
}

/// All but its objects.
pub fn write_lines(out: &mut Output, Lines { sites, sources, lost, malloc, .. }: &Lines) -> Result<()> {
    out.list(sites, write_site)?;
    out.list(sources, |out, name| out.text(name))?;
    out.optional(lost.as_deref(), Output::text)?;
    out.optional((*malloc != Survivors::Off).then_some(malloc), write_json)
}

pub fn read_lines<'a, R: BufRead>(
    input: &mut Input<'a, R>,
    objects: impl FnOnce(&mut Input<'a, R>) -> Result<Vec<Made>>,
) -> Result<Lines> {
    let (sites, sources, objects) = (input.list(read_site)?, input.list(Input::text)?, objects(input)?);
    let lost = input.optional(Input::text)?;
    Ok(Lines { sites, sources, objects, lost, malloc: input.optional(read_survivors)?.unwrap_or_default() })
}

pub fn write_made(out: &mut Output, previous: &mut u32, made: &Made) -> Result<()> {
    out.step(previous, made.node.0)?;
    out.number(made.site.0)?;
    out.optional(made.source.map(|id| id.0), Output::number)?;
    out.number(made.weight)
}

pub fn read_made(input: &mut Input<impl BufRead>, previous: &mut u32) -> Result<Made> {
    let (node, site) = (NodeId(input.step(previous)?), SiteId(input.number()?));
    Ok(Made { node, site, source: input.optional(Input::number)?.map(SourceId), weight: input.number()? })
}

fn write_site(out: &mut Output, site: &Site) -> Result<()> {
    out.text(&site.file)?;
    out.number(site.line)?;
    out.text(&site.method)?;
    out.optional(site.allocated_in.as_deref(), Output::text)
}

fn read_site(input: &mut Input<impl BufRead>) -> Result<Site> {
    let (file, line, method) = (input.text()?, input.number()?, input.text()?);
    Ok(Site { file, line, method, allocated_in: input.optional(Input::text)? })
}

fn write_json(out: &mut Output, value: &impl serde::Serialize) -> Result<()> {
    out.text(&serde_json::to_string(value).map_err(io::Error::from)?)
}

fn read_usage(input: &mut Input<impl BufRead>) -> Result<Usage> {
    let usage = serde_json::from_str::<Usage>(&input.text()?).ok();
    usage
        .filter(|it| it.memory.as_ref().is_none_or(Memory::is_sane))
        .ok_or_else(|| damaged("its memory figures are wrong"))
}

fn read_bounds(input: &mut Input<impl BufRead>) -> Result<Vec<SavedReading>> {
    serde_json::from_str(&input.text()?).map_err(|_| damaged("its bounds are wrong"))
}

fn read_survivors(input: &mut Input<impl BufRead>) -> Result<Survivors> {
    let survivors = serde_json::from_str(&input.text()?).ok();
    survivors.filter(Survivors::is_sane).ok_or_else(|| damaged("its samples of malloc are wrong"))
}
