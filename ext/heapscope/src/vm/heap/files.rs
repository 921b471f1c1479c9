//! Finds the library whose file defined a piece of code or set a constant.

use super::memo::Memo;
use super::object::Object;
use super::probe::{Probe, word};
use super::samples::sample;
use super::scopes::{BODY_WORDS, CODE_BODY};
use super::slots::Slots;
use heapscope_core::Result;
use heapscope_core::heap::{Folders, LibraryId, Sink};
use magnus::Ruby;
use rb_sys::{Qnil, VALUE};
use std::rc::Rc;

/// The file follows a constant entry's flags, line and value.
const CONSTANT_FILE: usize = 8 / size_of::<usize>() + 1;

/// Where the VM keeps files' names. Each is a String, or an Array of that and the real path.
#[derive(Clone, Copy)]
pub struct FileLayout {
    /// The word of an instruction sequence's body.
    code: usize,
}

impl FileLayout {
    pub fn check(ruby: &Ruby, probe: &Probe) -> Option<Self> {
        let (samples, _pause) = sample(ruby, "[__FILE__, -> {}, ::Module.new { const_set(:HEAPSCOPE, 1) }]")?;
        let code = references(samples.element(1)?)?.into_iter().find(|it| it.imemo_name() == Some(c"iseq"))?;
        let name = samples.element(0)?.text()?;
        let file = references(code)?.into_iter().find(|&it| path(it).text().as_ref() == Some(&name))?;
        let body = probe.words(code.words()[CODE_BODY] as usize, BODY_WORDS);

        let mut constants_agree = false;
        let visit = |_, entry| {
            constants_agree = probe.word(entry as usize, CONSTANT_FILE) == Some(path(file).value() as usize);
            Ok(())
        };
        samples.element(2)?.each_constant_entry(visit).ok()?;
        constants_agree.then_some(Self { code: body.iter().position(|&word| word == file.value() as usize)? })
    }
}

fn references(object: Object) -> Option<Vec<Object>> {
    let mut found = Vec::new();
    object.references(&mut found).ok().map(|()| found)
}

fn path(file: Object) -> Object {
    file.element(0).unwrap_or(file)
}

/// Looks each file up once.
pub struct Files {
    layout: FileLayout,
    folders: Rc<Folders>,
    known: Memo<VALUE, Option<LibraryId>>,
}

impl Files {
    pub fn new(layout: FileLayout, folders: Rc<Folders>) -> Self {
        Self { layout, folders, known: Memo::default() }
    }

    /// For the instruction sequence that the sink is given next.
    pub fn define_code(&mut self, sink: &mut impl Sink, slots: &Slots, code: Object) -> Result<()> {
        let body = if code.imemo_name() == Some(c"iseq") { code.words()[CODE_BODY] as usize } else { 0 };
        if body == 0 {
            return Ok(());
        }
        // SAFETY: an instruction sequence owns its body, whose layout was checked. The word is not trusted.
        let file = unsafe { word(body, self.layout.code) } as VALUE;
        self.library(sink, slots, file)?.map_or(Ok(()), |library| sink.define_code(library))
    }

    /// For the edge that the sink was given last.
    ///
    /// # Safety
    /// `entry` is the VM's entry for a constant.
    pub unsafe fn define_constant(&mut self, sink: &mut impl Sink, slots: &Slots, entry: VALUE) -> Result<()> {
        // SAFETY: the caller's promise, and the entry's layout was checked. The word is not trusted.
        let file = unsafe { word(entry as usize, CONSTANT_FILE) } as VALUE;
        self.library(sink, slots, file)?.map_or(Ok(()), |library| sink.define_constant(library))
    }

    fn library(&mut self, sink: &mut impl Sink, slots: &Slots, file: VALUE) -> Result<Option<LibraryId>> {
        // Each piece of evaluated code has an Array of its own, and they share the String in it.
        let path = slots.object(file).map(path);
        let key = path.map_or(file, Object::value);
        if let Some(&library) = self.known.get(&key) {
            return Ok(library);
        }
        // What Ruby sets before it runs any file has none.
        let name = if file == Qnil as VALUE { Some(Folders::BUILT_IN.into()) } else { path.and_then(Object::text) };
        let library = name.as_ref().and_then(|name| self.folders.library_of(name)).map(|name| sink.library(name));
        self.known.insert(key, library.transpose()?).copied()
    }
}
