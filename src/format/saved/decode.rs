//! Reads the body, and trusts none of it.

use super::tags::Tagged;
use super::wire::{Input, damaged};
use crate::heap::{
    ClassId, Constant, Definitions, HeapBuilder, LabelId, LibraryId, Lines, Made, NodeId, Origin, Site, SiteId,
    SourceId,
};
use crate::native::{Memory, Survivors, Usage};
use crate::{Result, try_filled};
use std::io::Read;

pub fn heap(input: &mut Input<impl Read>, version: u16) -> Result<HeapBuilder> {
    let mut builder = HeapBuilder::default();
    builder.origin(origin(input, version)?);
    table(input, |kind, name| builder.class(name, kind).0)?;
    let labels = table(input, |kind, name| builder.label(kind, name).0)?;
    objects(input, &mut builder, labels)?;
    module_names(input, &mut builder)?;
    input.list(|input| {
        let ((kind, name), mut previous) = (named(input)?, 0);
        builder.root(kind, &name, &input.list(|input| input.step(&mut previous).map(NodeId))?)
    })?;
    sites(input, &mut builder)?;
    Ok(builder)
}

fn origin(input: &mut Input<impl Read>, version: u16) -> Result<Origin> {
    let origin = Origin {
        caller: input.optional(Input::number)?.map(NodeId),
        captured_at: input.optional(Input::number)?.map(f64::from_bits),
        pid: input.optional(Input::number)?,
        process: input.optional(Input::text)?,
        ruby: input.optional(Input::text)?,
        is_dump: input.flag()?,
        usage: if version > 1 { input.optional(usage)?.unwrap_or_default() } else { Usage::default() },
    };
    if origin.captured_at.is_none_or(f64::is_finite) { Ok(origin) } else { Err(damaged("its time is no number")) }
}

fn usage(input: &mut Input<impl Read>) -> Result<Usage> {
    let usage = serde_json::from_str::<Usage>(&input.text()?).ok();
    usage
        .filter(|it| it.memory.as_ref().is_none_or(Memory::is_sane))
        .ok_or_else(|| damaged("its memory figures are wrong"))
}

fn named<K: Tagged>(input: &mut Input<impl Read>) -> Result<(K, String)> {
    Ok((K::from_tag(input.number()?)?, input.text()?))
}

/// Returns the table's size. `intern` gives an entry's id, which must be its position.
fn table<K: Tagged>(input: &mut Input<impl Read>, mut intern: impl FnMut(K, &str) -> u32) -> Result<usize> {
    let size: u32 = input.number()?;
    for position in 0..size {
        let (kind, name) = named(input)?;
        if intern(kind, &name) != position {
            return Err(damaged("a name is listed twice"));
        }
    }
    Ok(size as usize)
}

fn objects(input: &mut Input<impl Read>, builder: &mut HeapBuilder, labels: usize) -> Result<()> {
    let mut targets = try_filled(0, labels)?;
    for _ in 0..input.number::<u32>()? {
        let (class, bytes, length) = (ClassId(input.number()?), input.number()?, input.number::<u32>()?);
        for _ in 0..input.number::<u32>()? {
            let label = LabelId(input.number()?);
            let previous = targets.get_mut(label.index()).ok_or_else(|| damaged("a reference has an unknown name"))?;
            builder.edge(label, NodeId(input.step(previous)?))?;
        }
        builder.object(class, bytes, length.into())?;
    }
    Ok(())
}

fn module_names(input: &mut Input<impl Read>, builder: &mut HeapBuilder) -> Result<()> {
    let mut previous = 0;
    for _ in 0..input.number::<u32>()? {
        builder.name_module(NodeId(input.step(&mut previous)?), &input.text()?);
    }
    Ok(())
}

fn sites(input: &mut Input<impl Read>, builder: &mut HeapBuilder) -> Result<()> {
    builder.sites(input.list(site)?, input.list(|input| Ok(input.optional(Input::number)?.map(SiteId)))?);
    Ok(())
}

fn site(input: &mut Input<impl Read>) -> Result<Site> {
    let (file, line, method) = (input.text()?, input.number()?, input.text()?);
    Ok(Site { file, line, method, allocated_in: input.optional(Input::text)? })
}

pub fn lines(input: &mut Input<impl Read>) -> Result<Lines> {
    let (sites, sources, mut previous) = (input.list(site)?, input.list(Input::text)?, 0);
    let objects = input.list(|input| {
        let (node, site) = (NodeId(input.step(&mut previous)?), SiteId(input.number()?));
        Ok(Made { node, site, source: input.optional(Input::number)?.map(SourceId), weight: input.number()? })
    })?;
    let lost = input.optional(Input::text)?;
    Ok(Lines { sites, sources, objects, lost, malloc: input.optional(survivors)?.unwrap_or_default() })
}

fn survivors(input: &mut Input<impl Read>) -> Result<Survivors> {
    let survivors = serde_json::from_str(&input.text()?).ok();
    survivors.filter(Survivors::is_sane).ok_or_else(|| damaged("its samples of malloc are wrong"))
}

pub fn definitions(input: &mut Input<impl Read>) -> Result<Definitions> {
    let (libraries, mut last_code, mut last_module) = (input.list(Input::text)?, 0, 0);
    let code = input.list(|input| Ok((NodeId(input.step(&mut last_code)?), LibraryId(input.number()?))))?;
    let constants = input.list(|input| {
        let module = NodeId(input.step(&mut last_module)?);
        Ok(Constant { module, position: input.number()?, library: LibraryId(input.number()?) })
    })?;
    Ok(Definitions { libraries, code, constants })
}
