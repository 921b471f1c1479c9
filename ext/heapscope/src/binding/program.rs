//! Puts the core's questions to a Ruby `Program`.

use super::{Writer, from_ruby};
use heapscope_core::detect;
use heapscope_core::growth::Place;
use heapscope_core::heap::{Reading, VariableUse};
use magnus::value::ReprValue;
use magnus::{ArgList, Error, Ruby, TryConvert, Value};
use serde::de::DeserializeOwned;
use std::cell::OnceCell;

/// It stays on the stack, where the GC sees the object. After a raise or a throw it asks Ruby nothing more.
pub struct Program {
    object: Value,
    failure: OnceCell<Error>,
}

impl Program {
    /// What `work` gives, unless a question to `object` failed.
    pub fn consult<T>(object: Value, work: impl FnOnce(&Self) -> T) -> Result<T, Error> {
        let program = Self { object, failure: OnceCell::new() };
        let result = work(&program);
        program.failure.into_inner().map_or(Ok(result), Err)
    }

    fn ask<T: TryConvert + Default>(&self, method: &str, arguments: impl ArgList) -> T {
        self.attempt(|| self.object.funcall(method, arguments))
    }

    fn ask_about<T: DeserializeOwned + Default>(&self, method: &str, place: &Place, files: &[&str]) -> T {
        let ruby = Ruby::get_with(self.object);
        let place = || Writer::new(&ruby).write(place);
        self.attempt(|| from_ruby(&ruby, self.object.funcall(method, (place()?, files.to_vec()))?))
    }

    fn attempt<T: Default>(&self, question: impl FnOnce() -> Result<T, Error>) -> T {
        if self.failure.get().is_some() {
            return T::default();
        }
        question().map_err(|error| self.failure.set(error)).unwrap_or_default()
    }
}

impl detect::Program for Program {
    fn ignores(&self, name: &str) -> bool {
        self.ask("ignores?", (name,))
    }

    fn is_noise(&self, name: &str) -> bool {
        self.ask("noise?", (name,))
    }

    fn readings(&self, place: &Place, files: &[&str]) -> Vec<Reading> {
        self.ask_about("readings", place, files)
    }

    fn variable_use(&self, place: &Place, files: &[&str]) -> Option<VariableUse> {
        self.ask_about("variable_use", place, files)
    }

    fn is_own(&self, site: &str) -> bool {
        self.ask("own?", (site,))
    }

    fn is_in_fixture(&self) -> bool {
        self.ask("in_fixture?", ())
    }

    fn library_of(&self, constant: &str) -> Option<String> {
        self.ask("library_of", (constant,))
    }

    fn shorten(&self, site: &str) -> String {
        self.ask("shorten", (site,))
    }
}
