//! Builds the graph from the records that a `Stream` wrote, and trusts none of them.

use super::parts;
use super::steps::Steps;
use super::tags::{FIRST_EDGE, Record, Tagged};
use super::wire::{Input, damaged};
use crate::heap::{
    Assembly, ClassId, Constant, Definitions, HeapBuilder, LabelId, LibraryId, Lines, Made, NodeId, Sink, SlotId,
};
use crate::{Result, TryPush, check_memory};
use std::io::BufRead;

#[derive(Default)]
struct Replay {
    graph: Assembly,
    steps: Steps,
    /// The graph's ids, by the file's. A file may give a name twice.
    classes: Vec<ClassId>,
    labels: Vec<LabelId>,
    definitions: Definitions,
    made: Vec<Made>,
    objects: u64,
}

pub fn read(mut input: Input<impl BufRead>, version: u16) -> Result<(HeapBuilder, Lines)> {
    let mut replay = Replay::default();
    loop {
        let tag: u32 = input.number()?;
        if let Some(label) = tag.checked_sub(FIRST_EDGE) {
            let known = *replay.labels.get(label as usize).ok_or_else(|| damaged("a reference has an unknown name"))?;
            replay.graph.edge(known, SlotId(input.step(replay.steps.target(label))?))?;
            continue;
        }
        let Replay { graph, steps, classes, labels, definitions, made, objects } = &mut replay;
        match Record::from_tag(tag as u8)? {
            Record::End => return replay.finish(input, version),
            Record::NextMember => input = input.next_member()?,
            Record::StartAgain => replay = Replay::default(),
            Record::Class => {
                let (kind, name) = parts::read_named(&mut input)?;
                classes.try_push(graph.class(&name, kind)?)?;
            }
            Record::Label => {
                let (kind, name) = parts::read_named(&mut input)?;
                labels.try_push(graph.label(kind, &name)?)?;
            }
            Record::Library => definitions.libraries.try_push(input.text()?)?,
            Record::Root => {
                let (kind, name) = parts::read_named(&mut input)?;
                graph.root(kind, &name, &input.list(|input| input.step(&mut steps.root).map(SlotId))?)?;
            }
            Record::Object => {
                let (slot, class) = (SlotId(input.step(&mut steps.slot)?), input.number::<usize>()?);
                let class = *classes.get(class).ok_or_else(|| damaged("an object has an unknown class"))?;
                graph.object(slot, class, input.number()?, input.number()?)?;
                *objects += 1;
            }
            Record::ModuleName => graph.name_module(NodeId(input.step(&mut steps.node)?), &input.text()?)?,
            Record::Code => {
                definitions.code.try_push((NodeId(input.step(&mut steps.node)?), LibraryId(input.number()?)))?
            }
            Record::Constant => {
                let (module, position) = (NodeId(input.step(&mut steps.node)?), input.number()?);
                definitions.constants.try_push(Constant { module, position, library: LibraryId(input.number()?) })?;
            }
            Record::Made => made.try_push(parts::read_made(&mut input, &mut steps.node)?)?,
        }
        check_memory()?;
    }
}

impl Replay {
    fn finish(self, mut input: Input<impl BufRead>, version: u16) -> Result<(HeapBuilder, Lines)> {
        // A checksum guards only its own member.
        if (input.number()?, input.number()?) != (self.objects, self.graph.edge_count()) {
            return Err(damaged("a part of it is missing"));
        }
        let mut builder = self.graph.into_builder()?;
        builder.origin(parts::read_origin(&mut input, version)?);
        parts::read_sites(&mut input, &mut builder)?;
        builder.definitions(Some(self.definitions).filter(|it| *it != Definitions::default()));
        let lines = parts::read_lines(&mut input, |_| Ok(self.made))?;
        input.end().map(|()| (builder, lines))
    }
}
