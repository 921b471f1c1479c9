//! A dump's objects in the file's order, garbage included: 20 bytes an object and 4 a reference.

use super::addresses::{AFTER_LAST, Addresses, NONE};
use super::fields::Fields;
use super::form::{ClassWord, Form, Forms, Role};
use super::sites::Sites;
use crate::heap::Kind;
use crate::{Error, Result, TryPush, try_collect};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(super) struct Record {
    pub form: u32,
    pub class: u32,
    pub length: u32,
    /// `u32::MAX` means that the size is in `Records::huge`.
    bytes: u32,
    references_end: u32,
}

/// A class, a module, or a module's place among a class's ancestors.
pub(super) struct Module {
    pub name: Option<String>,
    pub superclass: u32,
    /// A singleton class or an included module, which is no object's real class.
    pub skipped: bool,
}

/// Objects are known by their index. [`NONE`] stands for one that is not in the dump, and among references so does
/// any number from [`AFTER_LAST`] up.
#[derive(Default)]
pub(super) struct Records {
    pub all: Vec<Record>,
    pub forms: Forms,
    pub modules: FxHashMap<u32, Module>,
    /// Each ROOT line's name and references.
    pub roots: Vec<(String, Vec<u32>)>,
    pub sites: Sites,
    /// The classes that have the name `Object`, with their addresses.
    pub named_object: Vec<(u32, u64)>,
    references: Vec<u32>,
    huge: FxHashMap<u32, u64>,
}

impl Records {
    #[inline]
    pub fn references(&self, record: u32) -> &[u32] {
        let start = record.checked_sub(1).map_or(0, |previous| self.all[previous as usize].references_end);
        &self.references[start as usize..self.all[record as usize].references_end as usize]
    }

    #[inline]
    pub fn form(&self, record: u32) -> Option<&Form> {
        self.all.get(record as usize).map(|record| &self.forms.all[record.form as usize])
    }

    #[inline]
    pub fn bytes(&self, record: u32) -> u64 {
        match self.all[record as usize].bytes {
            u32::MAX => self.huge[&record],
            bytes => bytes.into(),
        }
    }

    pub fn module_name(&self, record: u32) -> Option<&str> {
        self.modules.get(&record)?.name.as_deref()
    }

    pub fn is_class(&self, record: u32) -> bool {
        self.form(record).is_some_and(|form| form.role == Role::Class)
    }

    pub fn is_proxy(&self, record: u32) -> bool {
        self.form(record).is_some_and(|form| form.role == Role::Proxy)
    }

    /// The class `Object`, and its address.
    pub fn object_class(&self) -> Option<(u32, u64)> {
        self.named_object.iter().copied().find(|&(record, _)| self.module_name(record).is_some())
    }

    /// A key that was taken out of every line, and without which each figure would be wrong.
    pub fn lacking_key(&self) -> Option<&'static str> {
        let mut instances =
            self.all.iter().filter(|it| self.forms.all[it.form as usize].kind == Kind::Object).peekable();
        let lacks = [
            ("references", self.references.is_empty()),
            ("memsize", self.all.iter().all(|record| record.bytes == 0)),
            ("class", instances.peek().is_some() && instances.all(|record| record.class == NONE)),
            ("name", self.modules.values().all(|module| module.name.is_none())),
        ];
        lacks.into_iter().find_map(|(key, is_lacking)| is_lacking.then_some(key))
    }

    pub fn reference_count(&self) -> usize {
        self.references.len()
    }
}

/// Takes in lines. Until [`Self::finish`], whatever refers to an object holds its position and not its index.
#[derive(Default)]
pub(super) struct Collector {
    records: Records,
    addresses: Addresses,
    positions: Vec<u32>,
}

impl Collector {
    /// Says whether the line is as Ruby writes it. If not, nothing of it is kept.
    pub fn add(&mut self, line: &[u8]) -> Result<bool> {
        let (references, mut failure) = (&mut self.records.references, None);
        let start = references.len();
        let fields = Fields::parse(line, |address| {
            let added = self.addresses.position(address).and_then(|position| references.try_push(position));
            added.map_err(|error| failure = Some(error)).ok()
        });
        let Some(fields) = fields else {
            references.truncate(start);
            return failure.map_or(Ok(false), Err);
        };
        self.keep(&fields, start).map(|()| true)
    }

    pub fn add_fields(&mut self, fields: &Fields, references: impl Iterator<Item = u64>) -> Result<()> {
        let start = self.records.references.len();
        if !fields.is_no_object() {
            for address in references {
                self.records.references.try_push(self.addresses.position(address)?)?;
            }
        }
        self.keep(fields, start)
    }

    /// Its references are those from `start` on.
    #[inline(always)]
    fn keep(&mut self, fields: &Fields, start: usize) -> Result<()> {
        match fields.address {
            _ if fields.is_no_object() => Ok(()),
            0 => self.add_root(fields, start),
            _ => self.add_object(fields),
        }
    }

    pub fn finish(self) -> Result<Records> {
        let Self { mut records, addresses, positions } = self;
        if records.roots.is_empty() {
            return Err(Error::BadFile("the dump has no roots, as one made with `since:` has none".into()));
        }
        let at = addresses.invert(positions)?;
        let resolve = |position: &mut u32| *position = at.get(*position as usize).copied().unwrap_or(NONE);
        records.references.iter_mut().for_each(resolve);
        records.roots.iter_mut().flat_map(|(_, references)| references).for_each(resolve);
        let classes = records.all.iter_mut().map(|record| &mut record.class);
        classes.chain(records.modules.values_mut().map(|module| &mut module.superclass)).for_each(|position| {
            *position = at.get(*position as usize).copied().filter(|&record| record < AFTER_LAST).unwrap_or(NONE);
        });
        Ok(records)
    }

    fn add_root(&mut self, fields: &Fields, start: usize) -> Result<()> {
        let references = try_collect(self.records.references.drain(start..))?;
        self.records.roots.try_push((String::from_utf8_lossy(fields.detail).into(), references))
    }

    #[inline(always)]
    fn add_object(&mut self, fields: &Fields) -> Result<()> {
        let records = &mut self.records;
        let index = u32::try_from(records.all.len()).ok().filter(|&index| index < AFTER_LAST);
        let Some(index) = index else { return Err(Error::TooLarge("objects")) };
        let references_end = u32::try_from(records.references.len()).map_err(|_| Error::TooLarge("references"))?;
        let form = records.forms.id(fields)?;
        let Form { kind, class_word, .. } = records.forms.all[form as usize];
        let class = if class_word == ClassWord::Weak { NONE } else { self.addresses.position(fields.class)? };
        let [length, bytes] = [fields.length, fields.bytes].map(|number| u32::try_from(number).unwrap_or(u32::MAX));
        if bytes == u32::MAX {
            records.huge.try_reserve(1)?;
            // No process has more, and sums of sizes must not overflow.
            records.huge.insert(index, fields.bytes.min(1 << 48));
        }
        if !fields.file.is_empty() {
            records.sites.add(index as usize, fields)?;
        }
        records.all.try_push(Record { form, class, length, bytes, references_end })?;
        self.positions.try_push(self.addresses.position(fields.address)?)?;
        if kind == Kind::Module || fields.ty == b"ICLASS" { self.add_module(index, fields) } else { Ok(()) }
    }

    fn add_module(&mut self, index: u32, fields: &Fields) -> Result<()> {
        // A name that starts with `#` has the address of an anonymous namespace in it.
        let named = fields.name.first().is_some_and(|&first| first != b'#');
        let module = Module {
            name: named.then(|| String::from_utf8_lossy(fields.name).into()),
            superclass: self.addresses.position(fields.superclass)?,
            skipped: fields.singleton || fields.ty == b"ICLASS",
        };
        if fields.name == b"Object" {
            self.records.named_object.try_push((index, fields.address))?;
        }
        self.records.modules.try_reserve(1)?;
        self.records.modules.insert(index, module);
        Ok(())
    }
}
