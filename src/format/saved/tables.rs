//! Reads versions 1 to 4, which have one table after another, and trusts none of them.

use super::parts;
use super::tags::Tagged;
use super::wire::{Input, damaged};
use crate::heap::{ClassId, Constant, Definitions, HeapBuilder, LabelId, LibraryId, Lines, NodeId};
use crate::{Result, try_filled};
use std::io::BufRead;

/// Version 1 lacks the process's usage, version 2 its lines, and version 3 its libraries.
pub fn read(mut body: Input<impl BufRead>, version: u16) -> Result<(HeapBuilder, Lines)> {
    let (mut builder, input) = (HeapBuilder::default(), &mut body);
    builder.origin(parts::read_origin(input, version)?);
    table(input, |kind, name| builder.class(name, kind).0)?;
    let labels = table(input, |kind, name| builder.label(kind, name).0)?;
    objects(input, &mut builder, labels)?;
    module_names(input, &mut builder)?;
    input.list(|input| {
        let ((kind, name), mut previous) = (parts::read_named(input)?, 0);
        builder.root(kind, &name, &input.list(|input| input.step(&mut previous).map(NodeId))?)
    })?;
    parts::read_sites(input, &mut builder)?;
    let (mut lines, mut previous) = (Lines::default(), 0);
    if version > 2 {
        lines = parts::read_lines(input, |input| input.list(|input| parts::read_made(input, &mut previous)))?;
    }
    if version > 3 {
        builder.definitions(input.optional(definitions)?);
    }
    body.end().map(|()| (builder, lines))
}

/// Returns the table's size. `intern` gives an entry's id, which must be its position.
fn table<K: Tagged>(input: &mut Input<impl BufRead>, mut intern: impl FnMut(K, &str) -> u32) -> Result<usize> {
    let size: u32 = input.number()?;
    for position in 0..size {
        let (kind, name) = parts::read_named(input)?;
        if intern(kind, &name) != position {
            return Err(damaged("a name is listed twice"));
        }
    }
    Ok(size as usize)
}

fn objects(input: &mut Input<impl BufRead>, builder: &mut HeapBuilder, labels: usize) -> Result<()> {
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

fn module_names(input: &mut Input<impl BufRead>, builder: &mut HeapBuilder) -> Result<()> {
    let mut previous = 0;
    for _ in 0..input.number::<u32>()? {
        builder.name_module(NodeId(input.step(&mut previous)?), &input.text()?);
    }
    Ok(())
}

fn definitions(input: &mut Input<impl BufRead>) -> Result<Definitions> {
    let (libraries, mut last_code, mut last_module) = (input.list(Input::text)?, 0, 0);
    let code = input.list(|input| Ok((NodeId(input.step(&mut last_code)?), LibraryId(input.number()?))))?;
    let constants = input.list(|input| {
        let module = NodeId(input.step(&mut last_module)?);
        Ok(Constant { module, position: input.number()?, library: LibraryId(input.number()?) })
    })?;
    Ok(Definitions { libraries, code, constants })
}
