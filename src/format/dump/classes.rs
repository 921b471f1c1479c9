//! Gives each object the class name that a capture would.

use super::form::ClassWord;
use super::records::{Module, Record, Records};
use crate::heap::{Class, ClassId, HeapBuilder};
use crate::{Error, Result};
use rustc_hash::FxHashMap;

const RECENT: usize = 256;

/// Objects with the same class and form.
type Key = (u32, u32);

pub(super) struct Classes<'a> {
    records: &'a Records,
    known: FxHashMap<Key, ClassId>,
    recent: Box<[Option<(Key, ClassId)>; RECENT]>,
}

impl<'a> Classes<'a> {
    pub fn new(records: &'a Records) -> Self {
        Self { records, known: FxHashMap::default(), recent: Box::new([None; RECENT]) }
    }

    #[inline]
    pub fn id(&mut self, record: Record, builder: &mut HeapBuilder) -> Result<ClassId> {
        let form = &self.records.forms.all[record.form as usize];
        let key = (if form.class_word == ClassWord::Class { record.class } else { u32::MAX }, record.form);
        let place = (key.0 ^ key.1) as usize % RECENT;
        if let Some((_, id)) = self.recent[place].filter(|recent| recent.0 == key) {
            return Ok(id);
        }
        let id = match self.known.get(&key) {
            Some(&id) => id,
            None => {
                let id = builder.class(self.name(key.0)?.as_ref().unwrap_or(&form.hidden_name), form.kind);
                self.known.try_reserve(1)?;
                self.known.insert(key, id);
                id
            }
        };
        self.recent[place] = Some((key, id));
        Ok(id)
    }

    /// Whether an object with this class is one of heapscope's own.
    pub fn is_own(&self, class: u32) -> Result<bool> {
        Ok(self.name(class)?.is_some_and(|name| Class::names_own(&name)))
    }

    /// Goes by the real class, and for an anonymous one by its nearest ancestor that has a name.
    fn name(&self, class: u32) -> Result<Option<String>> {
        let Some(real) = self.ancestor(class, |module| !module.skipped)? else { return Ok(None) };
        if real.name.is_some() {
            return Ok(real.name.clone());
        }
        let parent = self.ancestor(real.superclass, |module| !module.skipped && module.name.is_some())?;
        Ok(Some(format!("(anonymous {})", parent.and_then(|parent| parent.name.as_deref()).unwrap_or("BasicObject"))))
    }

    fn ancestor(&self, mut class: u32, wanted: impl Fn(&Module) -> bool) -> Result<Option<&'a Module>> {
        for _ in 0..=self.records.modules.len() {
            match self.records.modules.get(&class) {
                Some(module) if !wanted(module) => class = module.superclass,
                found => return Ok(found),
            }
        }
        Err(Error::BadFile("the dump has a class that is its own ancestor".into()))
    }
}
