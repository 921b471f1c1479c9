# frozen_string_literal: true

RSpec.describe "The export to SQLite" do
  include_context "with the command line"

  # The program measures its own objects, with ObjectSpace.
  before(:context) do
    @dir = File.realpath(Dir.mktmpdir("heapscope-sqlite"))
    File.write(File.join(@dir, "app.rb"), <<~'RUBY')
      module Audit
        Entry = Struct.new(:text, :tags)
        TEXT = "private"
        ObjectSpace.trace_object_allocations_start
        LOG = Array.new(3_000) { Entry.new(TEXT.ljust(200), []) }
        RECENT = 100.times.to_h { [_1, LOG[_1]] }
      end
      ODD = Struct.new(:"it's'); DROP TABLE refs; --").new([Object.new] * 3)
      Thread.current[:"user private@example.com"] = Object.new
    RUBY
    @sizes = ruby_json(<<~RUBY, chdir: @dir)
      require "objspace"
      load File.expand_path("app.rb")
      GC.start
      HeapScope::Heap.capture.tap { _1.save("app.heap") }.save_sqlite("live.db")
      File.open("app.json", "w") { |output| ObjectSpace.dump_all(output:) }
      HeapScope::Heap.load("app.json").save_sqlite("dump.db")
      entry = Audit::LOG.first
      puts JSON.generate({ log: Audit::LOG, entry:, **entry.to_h }.transform_values { ObjectSpace.memsize_of(_1) })
    RUBY
  end

  after(:context) { FileUtils.remove_entry(@dir) }

  let(:manual) { File.read(File.join(Subprocess::ROOT, "docs/sql.md"), encoding: "UTF-8") }

  def made(name) = File.join(@dir, name)

  def rows(sql, file = made("live.db"))
    text = run_command("sqlite3", "-init", File::NULL, "-readonly", "-json", file, sql).check!.stdout
    text.empty? ? [] : JSON.parse(text).map(&:values)
  end

  describe "the manual's queries" do
    let(:queries) { manual.scan(/^```sql\n(.+?)^```/m).flatten }
    let(:kept) { @sizes[:log] + (2_900 * @sizes.values_at(:entry, :text, :tags).sum) }

    it "are six" do
      expect(queries.size).to eq(6)
    end

    it "divide a library by class" do
      expect(rows(queries[0])).to include(["Audit::Entry", 3_000, 3_000 * @sizes[:entry]])
    end

    it "find the longest collection, and what it retains" do
      expect(rows(queries[1])).to include(["Audit::LOG", "Array", 3_000, kept])
    end

    it "find empty collections" do
      expect(rows(queries[2]).select { _1.first&.end_with?("[*].tags") }.transpose.drop(1).map(&:sum))
        .to eq([3_000, 3_000 * @sizes[:tags]])
    end

    it "find all that refers to a class's instances" do
      expect(rows(queries[3]))
        .to start_with(["Array", "[*]", "Audit::LOG", 3_000], ["Hash", "[*]", "Audit::RECENT", 100])
    end

    it "list what one holder alone keeps" do
      expect(rows(queries[4])).to contain_exactly(["String", 2_900, 2_900 * @sizes[:text]],
                                                  ["Audit::Entry", 2_900, 2_900 * @sizes[:entry]],
                                                  ["Array", 2_901, (2_900 * @sizes[:tags]) + @sizes[:log]])
    end

    it "name the line that made a dump's Strings" do
      expect(rows(queries[5], made("dump.db")).first).to match([end_with("app.rb:5"), 3_000, 3_000 * @sizes[:text]])
    end
  end

  it "has the manual's tables, columns and version, and is sound" do
    listed = manual.scan(/^\| `(\w+)` \|[^|]+\|(.+)/).flat_map { |name, rest| [name].product(rest.scan(/\w+/)) }

    expect(rows("SELECT tbl_name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"))
      .to eq(listed)
    expect(rows("SELECT * FROM pragma_user_version, pragma_integrity_check"))
      .to eq([[Integer(manual[/version, which is (\d+)/, 1]), "ok"]])
  end

  it "follows references and dominators by an index" do
    ["refs WHERE source = 1", "refs WHERE target = 1", "objects WHERE dominator = 1", "objects WHERE class = 'Hash'",
     "paths WHERE path = 'ODD'", "sites WHERE site = 'app.rb:5'"].each do |search|
      expect(run_command("sqlite3", made("live.db"), "EXPLAIN QUERY PLAN SELECT * FROM #{search}").stdout)
        .to match(/SEARCH \w+ USING/)
    end
  end

  { "a saved heap" => "app.heap", "a dump" => "app.json" }.each do |kind, source|
    it "is made by the command from #{kind}, with the sums of its report" do
      result = cli("heap", made(source), "--sqlite", "out/heap.db", "--json", "--top", "5")
      report = JSON.parse(result.stdout, symbolize_names: true)
      ask = ->(sql) { rows(sql, File.expand_path("out/heap.db")) }

      expect([result.stderr, Dir.children("out")]).to eq(["Saved out/heap.db\n", ["heap.db"]])
      expect(ask["SELECT count(*), sum(bytes) FROM objects"]).to eq([report.values_at(:object_count, :total_bytes)])
      expect(ask["SELECT class, count(*), sum(bytes) FROM objects WHERE path NOT NULL GROUP BY 1"])
        .to include(*report.fetch(:classes).map { _1.values_at(:name, :count, :shallow_bytes) })
      expect([ask["SELECT * FROM libraries"], ask["SELECT library, count(*), sum(bytes) FROM objects GROUP BY 1"]])
        .to all(match_array(HeapScope::Heap.load(made(source)).libraries.map { _1.values_at(:name, :objects, :bytes) }))
      expect(ask["SELECT * FROM paths ORDER BY 1"])
        .to eq(ask["SELECT path, count(*), sum(bytes) FROM objects WHERE path NOT NULL GROUP BY 1 ORDER BY 1"])
    end
  end

  it "has the text report's retained size for a holder" do
    bytes, objects = rows("SELECT retained_bytes, retained_objects FROM objects WHERE path = 'Audit::LOG'").first
    format = HeapScope.const_get(:Format)

    expect(cli("heap", made("app.heap")).stdout.lines.grep(/Audit::LOG\b(?!\[)/))
      .to include(include(format.bytes(bytes), format.count(objects)))
  end

  it "has names as text, each reference once, and no value" do
    expect(rows(<<~SQL)).to eq([["Object", "ODD", "it's'); DROP TABLE refs; --", 3, "[*]"]])
      SELECT roots.name AS root, a.name AS a, b.name AS b, length, c.name FROM roots
      JOIN refs a ON a.source = roots.object
      JOIN refs b ON b.source = a.target JOIN objects ON id = b.target JOIN refs c ON c.source = id
      WHERE a.name = 'ODD' AND class = 'Array' AND c.name <> 'class' AND roots.name = 'Object'
    SQL
    expect(rows("SELECT class FROM objects WHERE name = 'Audit::Entry'")).to eq([["Class"]])
    expect(%w[live.db dump.db].select { File.binread(made(_1)).match?(/private[ @]/) }).to be_empty
  end

  it "has the lines and sources that a live process sampled", :hook do
    run_ruby(<<~RUBY, chdir: Dir.pwd).check!
      HeapScope::Recorder.start(dir: "records")
      lines = HeapScope.const_get(:Lines).new.tap(&:record)
      KEPT = HeapScope.trace("ImportJob") { Array.new(300) { Object.new } }
      File.open("lines.heap", "wb") { lines.capture(_1) }
      HeapScope::Heap.load("lines.heap").save_sqlite("lines.db")
    RUBY

    expect(rows("SELECT site, source, sum(weight) FROM sites JOIN objects ON id = object WHERE path = 'KEPT[*]' " \
                "GROUP BY 1, 2", File.expand_path("lines.db"))).to match([[end_with("program.rb:3"), "ImportJob", 300]])
  end

  it "refuses to replace its input, and what is no regular file" do
    FileUtils.cp(made("app.heap"), "app.heap")
    File.mkfifo("pipe")

    expect(cli("heap", "app.heap", "--sqlite", "./app.heap")).to be_refused(/would overwrite the input/)
    expect(cli("heap", "app.heap", "--sqlite", "pipe")).to be_refused(/cannot write pipe: .* needs a regular file/)
  end

  context "when it is stopped part of the way" do
    # `stop` runs on another thread once the new file has pages, which it could not while the export held the GVL.
    def export(before: nil, stop: nil)
      Dir.mkdir("out")
      File.write("out/heap.db", "old")
      run_ruby(<<~RUBY, chdir: Dir.pwd)
        LIST = Array.new(#{stop ? 200_000 : 0}) { Object.new }
        heap = HeapScope::Heap.capture
        #{before}
        Thread.new do
          sleep 0.001 until Dir["out/.*.tmp"].any? { File.size?(_1) }
          #{stop}
          sleep # Ruby 3.1 passes a signal on through a thread that waits.
        end
        heap.save_sqlite("out/heap.db")
        print heap.object_count
      RUBY
    end

    def left = [Dir.children("out"), File.binread("out/heap.db", 16)]

    it "leaves the old file and no other on a full disk, and names the cause" do
      result = export(before: 'trap("XFSZ", "IGNORE"); Process.setrlimit(:FSIZE, 200_000)')

      expect(result.stderr).to include("cannot write out/heap.db", "EFBIG")
      expect(left).to eq([["heap.db"], "old"])
    end

    it "leaves the old file and no other on Ctrl-C" do
      expect(export(before: 'trap(:INT, "DEFAULT")', stop: "Process.kill(:INT, $$)").stderr).to include("Interrupt")
      expect(left).to eq([["heap.db"], "old"])
    end

    it "writes a whole file after a signal whose handler returns" do
      result = export(before: "trap(:USR1) { warn 'handled' }", stop: "Process.kill(:USR1, $$)").check!

      expect([result.stderr, rows("SELECT count(*) FROM objects", File.expand_path("out/heap.db"))])
        .to eq(["handled\n", [[Integer(result.stdout)]]])
    end
  end

  describe "beside the app's own SQLite" do
    [%w[sqlite3 heapscope], %w[heapscope sqlite3]].each do |order|
      it "leaves it whole when #{order.first} is loaded first", :native_gems do
        result = run_command(*Subprocess::RUBY, *order.map { "-r#{_1}" }, "-e", <<~RUBY, chdir: Dir.pwd)
          app = SQLite3::Database.new("app.db")
          app.transaction do
            app.execute("CREATE TABLE notes AS SELECT json_array(1, date('2020-01-31', '+1 day')) AS note")
            heap = HeapScope::Heap.capture.tap { _1.save_sqlite("heap.db") }
            p SQLite3::Database.new("heap.db").get_first_value("SELECT count(*) FROM objects") - heap.object_count
          end
          puts app.get_first_value("SELECT note FROM notes")
        RUBY

        expect(result.check!.stdout).to eq(%(0\n[1,"2020-02-01"]\n))
      end
    end

    it "neither exports nor imports a symbol of SQLite", if: RUBY_PLATFORM.include?("linux") do
      binary = $LOADED_FEATURES.grep(%r{heapscope/native/}).first

      expect(run_command("nm", "--dynamic", binary).check!.stdout).to include("Init_heapscope")
        .and(satisfy { !_1.match?(/sqlite/i) })
    end
  end
end
