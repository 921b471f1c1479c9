use super::*;
use crate::Cancel;
use crate::heap::sketch::Sketch;
use crate::heap::{Class, Constant, Definitions, Heap, LibraryId, NodeId, PathOptions, PathTree, RootKind};

/// A sketch, with the library of its code and of the constants that lead to some objects.
struct Program {
    sketch: Sketch,
    definitions: Definitions,
    constants: Vec<(NodeId, NodeId, LibraryId)>,
}

impl Program {
    fn new() -> Self {
        let mut program = Self { sketch: Sketch::new(), definitions: Definitions::default(), constants: vec![] };
        program.sketch.link(Sketch::OBJECT, "Object", Sketch::OBJECT);
        program.set_by("ruby", Sketch::OBJECT, Sketch::OBJECT);
        program
    }

    fn library(&mut self, name: &str) -> LibraryId {
        if self.definitions.id_of(name).is_none() {
            self.definitions.libraries.push(name.into());
        }
        self.definitions.id_of(name).unwrap()
    }

    fn set_by(&mut self, library: &str, module: NodeId, value: NodeId) -> NodeId {
        let library = self.library(library);
        self.constants.push((module, value, library));
        value
    }

    fn module(&mut self, library: &str, namespace: NodeId, name: &str) -> NodeId {
        let module = self.sketch.module(namespace, name);
        self.set_by(library, namespace, module)
    }

    /// Gives the method's entry and its code.
    fn method(&mut self, library: &str, module: NodeId) -> (NodeId, NodeId) {
        let entry = self.sketch.child(module, "<method>", Class::METHOD);
        let (code, library) = (self.sketch.child(entry, "<internal>", Class::ISEQ), self.library(library));
        self.definitions.code.push((code, library));
        (entry, code)
    }

    fn heap(&self) -> Heap {
        let mut heap = self.sketch.heap();
        let constants = self.constants.iter().map(|&(module, value, library)| {
            let position = heap.edges(module).position(|edge| edge.to == value).unwrap() as u32;
            Constant { module, position, library }
        });
        heap.definitions = Some(Definitions { constants: constants.collect(), ..self.definitions.clone() });
        heap
    }

    fn owners<const N: usize>(&self, nodes: [NodeId; N]) -> [String; N] {
        let heap = self.heap();
        let owners = Owners::new(&heap, &Cancel::default()).unwrap();
        nodes.map(|node| Owners::names(&heap).unwrap()[owners.of(node).index()].into())
    }
}

#[test]
fn a_patch_belongs_to_the_library_that_made_it() {
    let mut program = Program::new();
    let string = program.module("ruby", Sketch::OBJECT, "String");
    let (entry, code) = program.method("support", string);
    let literal = program.sketch.child(code, "<internal>", "String");
    let table = program.sketch.child(string, "BLANKS", "Hash");
    program.set_by("support", string, table);
    assert_eq!(program.owners([string]), ["ruby"]);
    assert_eq!(program.owners([entry, code, literal, table]), ["support"; 4]);
}

#[test]
fn data_goes_to_its_nearest_holder_and_a_tie_is_shared() {
    let mut program = Program::new();
    let [near, far] = ["Near", "Far"].map(|name| program.module(name, Sketch::OBJECT, name));
    let [list, both] = ["@list", "@both"].map(|name| program.sketch.child(near, name, "Array"));
    let [item, under_both] = [list, both].map(|array| program.sketch.child(array, "[*]", "String"));
    let wrapper = program.sketch.child(far, "@wrapper", "Array");
    program.sketch.link(wrapper, "[*]", list);
    program.sketch.link(far, "@both", both);
    assert_eq!(program.owners([list, item, wrapper]), ["Near", "Near", "Far"]);
    assert_eq!(program.owners([both, under_both]), [SHARED; 2]);
}

#[test]
fn a_long_way_by_name_comes_before_a_literal_or_an_inline_cache() {
    let mut program = Program::new();
    let [holder, user] = ["Holder", "User"].map(|name| program.module(name, Sketch::OBJECT, name));
    let deep = (0..9).fold(holder, |outer, _| program.sketch.child(outer, "@next", "Node"));
    let (_, code) = program.method("User", user);
    let cache = program.sketch.child(code, "<internal>", "(callcache)");
    [code, cache].into_iter().for_each(|from| program.sketch.link(from, "<internal>", deep));
    assert_eq!(program.owners([deep, cache]), ["Holder", "User"]);
}

#[test]
fn an_alias_takes_no_module_from_its_library() {
    let mut program = Program::new();
    let [real, other] = ["Real", "Other"].map(|name| program.module(name, Sketch::OBJECT, name));
    program.sketch.link(other, "Alias", real);
    program.set_by("Other", other, real);
    assert_eq!(program.owners([real]), ["Real"]);
}

#[test]
fn a_module_that_zeitwerk_made_or_that_has_no_file_goes_with_its_contents() {
    let mut program = Program::new();
    let loader = program.module("zeitwerk", Sketch::OBJECT, "Zeitwerk");
    program.method("patch", loader);
    let outer = program.module("zeitwerk", Sketch::OBJECT, "Admin");
    let inner = program.module("zeitwerk", outer, "Billing");
    let lost = program.sketch.module(inner, "Invoice");
    ["app", "orm", "app"].into_iter().for_each(|library| _ = program.method(library, lost));
    assert_eq!(program.owners([loader, outer, inner, lost]), ["zeitwerk", "app", "app", "app"]);
}

#[test]
fn a_namespace_goes_with_its_contents_though_they_were_found_before_it() {
    let mut program = Program::new();
    let inner = program.sketch.lost_module("Admin::Billing");
    program.sketch.link(Sketch::OBJECT, "@seen", inner);
    program.method("app", inner);
    let outer = program.module("zeitwerk", Sketch::OBJECT, "Admin");
    program.sketch.link(outer, "Billing", inner);
    assert_eq!(program.owners([outer, inner]), ["app", "app"]);
}

#[test]
fn what_a_thread_or_a_global_holds_is_shared_unless_its_class_has_a_library() {
    let mut program = Program::new();
    let class = program.module("cache", Sketch::OBJECT, "Store");
    let thread = program.sketch.child(class, "@owner", "Thread");
    program.sketch.root(RootKind::Thread, "Thread.main", thread);
    let (local, global) = (program.sketch.child(thread, ":rows", "Array"), program.sketch.add("Store"));
    program.sketch.root(RootKind::Global, "$store", global);
    program.sketch.link(global, "<class>", class);
    let entries = program.sketch.child(global, "@entries", "Hash");
    assert_eq!(program.owners([thread, local, global, entries]), [SHARED, SHARED, "cache", "cache"]);
}

#[test]
fn a_heap_without_definitions_is_all_shared() {
    let mut sketch = Sketch::new();
    sketch.constant("ROWS", "Array");
    let (heap, cancel) = (sketch.heap(), Cancel::default());
    let totals = Owners::new(&heap, &cancel).unwrap().totals(&heap, &cancel).unwrap();
    assert_eq!(Vec::from_iter(totals.iter().map(|it| (it.name, it.bytes, it.objects))), [(SHARED, 80, 2)]);
}

#[test]
fn a_large_table_is_named_itself_and_many_small_classes_by_their_namespace() {
    let mut program = Program::new();
    let top = program.module("paint", Sketch::OBJECT, "Paint");
    let lexers = program.module("paint", top, "Lexers");
    (0..49).for_each(|index| _ = program.module("paint", lexers, &format!("Lexer{}", "x".repeat(index))));
    let table = program.sketch.child(top, "@themes", "Hash");
    program.sketch.set_bytes(table, 1000);
    program.sketch.set_bytes(top, 100);

    let (heap, cancel) = (program.heap(), &Cancel::default());
    let (owners, paths) = (Owners::new(&heap, cancel).unwrap(), PathTree::new(&heap, &PathOptions::default(), cancel));
    let (paint, paths) = (owners.totals(&heap, cancel).unwrap().remove(0), paths.unwrap());
    assert_eq!(paint.contents, Contents { classes: 2100, hashes: 1000, ..Contents::default() });
    let holders = owners.holders(&heap, &paint, &paths, 9, cancel).unwrap();
    let rows = Vec::from_iter(holders.iter().map(|it| (it.path.as_str(), it.bytes, it.is_rest)));
    assert_eq!(rows, [("Paint::Lexers", 2000, false), ("Paint.@themes", 1000, false), ("Paint", 100, true)]);

    let lists = owners.totals_of_classes(&heap, &paths, &["Hash".into(), "Class".into()], cancel).unwrap();
    let rows = Vec::from_iter(lists.iter().flatten().map(|it| (it.name, it.bytes)));
    assert_eq!(rows, [("paint", 1000), ("ruby", 40)]);
}

#[test]
fn sizes_have_each_large_path_under_a_stable_name_and_no_cache_or_stack() {
    let mut program = Program::new();
    let top = program.module("paint", Sketch::OBJECT, "Paint");
    for (name, bytes) in [("@themes_17", 50_000), ("@small", 5000), ("@tiny", 4000)] {
        let table = program.sketch.child(top, name, "Hash");
        program.sketch.set_bytes(table, bytes);
    }
    for (via, class) in [("<internal>", "(callcache)"), ("@worker", "Fiber")] {
        let passing = program.sketch.child(top, via, class);
        program.sketch.set_bytes(passing, 1 << 20);
    }

    let (heap, cancel) = (program.heap(), &Cancel::default());
    let paths = PathTree::new(&heap, &PathOptions::default(), cancel).unwrap();
    let paint = Owners::new(&heap, cancel).unwrap().sizes(&heap, &paths, cancel).unwrap().remove(0);
    let holders = vec![("Paint".into(), 9040), ("Paint.@themes_*".into(), 50_000)];
    assert_eq!(paint, LibrarySize { name: "paint", bytes: 59_040, objects: 4, holders });
}

#[test]
fn a_file_has_the_library_of_its_folder() {
    let named =
        [("/srv/shop/", "app"), ("/srv/shop/engines/pay/", "pay"), ("/ruby/3.4.0/", "ruby"), ("bin/run", "app")];
    let named = named.into_iter().chain([("/vendor_ruby/rubygems/", "ruby"), ("/srv/shop/", "shop")]);
    let folders =
        named.map(|(folder, name)| (folder.into(), Some(name.into()))).chain([("/vendor_ruby/".into(), None)]);
    let unplaced = ["net-ldap", "rmagick", "rails-observers", "rails-deprecated"].map(String::from);
    let folders = Folders::new(folders.collect(), unplaced.into());
    for (file, library) in [
        ("/srv/shop/app/models/gems/ruby.rb", "app"),
        ("/srv/shop/engines/pay/lib/pay.rb", "pay"),
        ("/srv/shop/engines/payroll/lib/payroll.rb", "app"),
        ("/srv/shop/vendor/bundle/ruby/3.4.0/gems/rack-3.0.1/lib/rack.rb", "rack"),
        ("/home/me/gems/3.4.0/gems/http-2-0.11.0/lib/http/2.rb", "http-2"),
        ("/g/gems/nokogiri-1.16.0-x86_64-linux/lib/nokogiri/3.4/nokogiri.so", "nokogiri"),
        ("/srv/shop/uploads/gems/bob@example.com-42/card.erb", "app"),
        ("/g/gems/tiny-1/lib/tiny.rb", "tiny"),
        ("/g/extensions/x86_64-linux/3.4.0-static/pg-1.5.4/pg_ext.so", "pg"),
        ("/g/bundler/gems/my-fork-0123456789ab/lib/my.rb", "my-fork"),
        ("/ruby/3.4.0/set.rb", "ruby"),
        ("/vendor_ruby/rubygems.rb", "ruby"),
        ("/vendor_ruby/net/ldap/entry.rb", "net-ldap"),
        ("/vendor_ruby/net/ber.rb", "net-ldap"),
        ("/vendor_ruby/RMagick2.so", "rmagick"),
        ("/vendor_ruby/rails/generators.rb", "rails"),
        ("/vendor_ruby/mail.rb", "mail"),
        ("(eval at (eval at /g/gems/rack-3.0.1/lib/rack.rb:9):1)", "rack"),
        ("(eval at script.rb:9)", "app"),
        ("<internal:kernel>", "ruby"),
        ("/usr/bin/ruby3.1", "ruby"),
        ("/elsewhere/tool.rb", "app"),
        ("config.ru", "app"),
        ("bin/run", "app"),
        ("-e", "app"),
    ] {
        assert_eq!(folders.library_of(file), Some(library), "{file}");
    }
    for file in ["(eval)", "(erb)", "parser.y", "", "/vendor_ruby/(shared)/a.rb"] {
        assert_eq!(folders.library_of(file), None, "{file}");
    }
}
