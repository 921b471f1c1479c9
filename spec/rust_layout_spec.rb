# frozen_string_literal: true

RSpec.describe "The layout of the Rust code" do
  def crate(folder) = RustModules.new(File.join(Subprocess::ROOT, folder))

  def circles_in(files)
    Dir.mktmpdir do |dir|
      files.each do |file, source|
        FileUtils.mkdir_p(File.dirname(path = File.join(dir, file)))
        File.write(path, source)
      end
      RustModules.new(dir).circles
    end
  end

  { "src" => %w[growth heap], "ext/heapscope/src" => %w[binding vm] }.each do |folder, (user, used)|
    it "has no circle among the modules of #{folder}" do
      modules = crate(folder)
      expect(modules.sibling_uses.fetch(user)).to include(used)
      expect(modules.circles).to be_empty
    end
  end

  it "lets a room of vm/ use only those that the manual lists before it" do
    manual = File.read(File.join(Subprocess::ROOT, "docs/vm.md"), encoding: "UTF-8")
    rooms = manual.scan(%r{^\| `(\w+)/` \|}).flatten
    expect(Dir.children(File.join(Subprocess::ROOT, "ext/heapscope/src/vm"))).to contain_exactly("mod.rs", *rooms)
    uses = crate("ext/heapscope/src").sibling_uses
    names = rooms.map { "vm::#{_1}" }
    expect(names.each_with_index.to_h { |room, index| [room, uses.fetch(room, []) - names.take(index)] })
      .to all(end_with([]))
  end

  {
    "an import" => "use super::a::A;",
    "a nested group" => "use crate::{Other, room::{\n  a::{self, A},\n}};",
    "a path in an expression" => "fn f() { crate::room::a::f() }",
    "a parent's re-export" => "use super::Renamed;",
    "a re-export of a re-export" => "fn f(_: crate::Renamed) {}",
    "an imported parent" => "use crate::room; fn f() { room::a::f() }",
    "code after the tests" => "#[cfg(test)]\nmod tests { fn f() { g('}') } }\nuse super::a::A;"
  }.each do |way, source|
    it "would notice a circle that is closed by #{way}" do
      files = { "lib.rs" => "pub use room::Renamed;", "room/mod.rs" => "pub use a::A as Renamed;",
                "room/a.rs" => "use super::b::B;", "room/b.rs" => source }
      expect(circles_in(files)).to eq([["room::a uses room::b", "room::b uses room::a"]])
    end
  end

  it "would notice a longer circle, through the files inside a folder" do
    files = { "lib.rs" => "", "a.rs" => "use crate::b::inner;", "b.rs" => "", "b/inner.rs" => "use crate::c::C;",
              "c.rs" => "use super::a::A;", "d.rs" => "use super::a::A;" }
    expect(circles_in(files)).to eq([["a uses b", "b uses c", "c uses a"]])
  end

  it "takes no comment, text or test for a use" do
    source = %(// crate::a::A\nconst T: &str = "crate::a::A";\n#[cfg(test)]\nmod tests { use crate::a::A; })
    files = { "lib.rs" => "", "a.rs" => "use crate::b::B;", "b.rs" => source, "b/tests.rs" => "use crate::a::A;" }
    expect(circles_in(files)).to be_empty
  end
end
