//! The methods of `Native::Heap` that divide it by library.

use super::heap::Heap;
use super::places::{self, Places};
use super::to_ruby;
use crate::vm;
use magnus::{Error, Module, Object, RClass, Ruby, Value};

pub fn define(class: RClass) -> Result<(), Error> {
    class.define_singleton_method("library_of_each", function!(library_of_each, 2))?;
    class.define_method("libraries?", method!(|heap: &Heap| heap.graph.definitions().is_some(), 0))?;
    class.define_method("libraries", method!(libraries, 0))?;
    class.define_method("library_holders", method!(library_holders, 2))?;
    class.define_method("library_sizes", method!(library_sizes, 0))?;
    class.define_method("libraries_of", method!(libraries_of, 1))
}

/// The library that a capture with these places gives each file's code.
fn library_of_each(ruby: &Ruby, places: Places, files: Vec<String>) -> Result<Value, Error> {
    let folders = places::folders(places);
    to_ruby(ruby, &files.iter().map(|file| folders.library_of(file)).collect::<Vec<_>>())
}

fn libraries(ruby: &Ruby, this: &Heap) -> Result<Value, Error> {
    to_ruby(ruby, &vm::without_gvl(ruby, |cancel| this.owners(cancel)?.totals(&this.graph, cancel))?)
}

/// A list for each of the named libraries, in the order of `libraries`.
fn library_holders(ruby: &Ruby, this: &Heap, names: Vec<String>, limit: usize) -> Result<Value, Error> {
    let lists = vm::without_gvl(ruby, |cancel| {
        let (paths, owners) = this.paths_beside(cancel, || this.owners(cancel))?;
        let wanted =
            owners.totals(&this.graph, cancel)?.into_iter().filter(|total| names.iter().any(|name| name == total.name));
        wanted.map(|total| owners.holders(&this.graph, &total, paths, limit, cancel)).collect::<Result<Vec<_>, _>>()
    });
    to_ruby(ruby, &lists?)
}

fn library_sizes(ruby: &Ruby, this: &Heap) -> Result<Value, Error> {
    let rows = vm::without_gvl(ruby, |cancel| {
        let (paths, owners) = this.paths_beside(cancel, || this.owners(cancel))?;
        owners.sizes(&this.graph, paths, cancel)
    });
    to_ruby(ruby, &rows?)
}

/// A list for each class name.
fn libraries_of(ruby: &Ruby, this: &Heap, classes: Vec<String>) -> Result<Value, Error> {
    let lists = vm::without_gvl(ruby, |cancel| {
        let (paths, owners) = this.paths_beside(cancel, || this.owners(cancel))?;
        owners.totals_of_classes(&this.graph, paths, &classes, cancel)
    });
    to_ruby(ruby, &lists?)
}
