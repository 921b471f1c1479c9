# frozen_string_literal: true

require "fileutils"

RSpec.describe "Names that are not ASCII" do
  # Each name is in the working folder, the files, the labels and the endpoint.
  { "UTF-8 under LANG=C" => %w[größe C], "stray bytes under LANG=C" => ["caf\xE9", "C"],
    "stray bytes in a UTF-8 locale" => ["caf\xE9", "C.UTF-8"] }.each do |title, (name, locale)|
    context "with #{title}" do
      let(:word) { name }
      let(:shown) { name.scrub("\\xE9") }
      let(:env) { { "LANG" => locale, "LC_ALL" => locale, "NAME" => name, "GITHUB_ACTIONS" => "true" } }
      let(:home) { Dir.mktmpdir("heapscope-locale") }
      let(:dir) { File.join(home, "é-#{name}").tap { FileUtils.mkdir(_1) } }

      before { write("#{word}.rb", "class Größe; ZÄHLER = []; end\n200.times { Größe::ZÄHLER << Größe.new }\n") }
      after { FileUtils.rm_rf(home) }

      def write(file, text) = File.write(File.join(dir, file), text)
      def files = Dir.glob("**/*", base: dir).map(&:b)
      def ruby(*arguments, **more) = run_command(*Subprocess::RUBY, *arguments, chdir: dir, env: env.merge(more))

      # In one process, whose arguments are as the system gives them. Each gives its status.
      def commands(*lines)
        program = "statuses = ARGV.slice!(0..).slice_after(';').map { HeapScope::CLI.run(_1[..-2]) }; p statuses"
        words = lines.flat_map { |line| [*line.split.map { _1.split("@", -1).join(word) }, ";"] }
        result = ruby("-rheapscope/cli", "-e", program, "--", *words).check!
        expect(result.stderr.scrub.lines.grep(/unexpected \w*Error/)).to be_empty
        [JSON.parse(result.stdout.lines.last), result]
      end

      it "measures code, and reads and writes reports" do
        statuses, result = commands(
          "retention --file @.rb --cycles 5 --fail-on none -o @/@.json --html @/@.html",
          "measure --file @.rb --track-allocations -o @m.json",
          "probe --file @.rb --title @", "snapshot --file @.rb -o @s.json", "inspect @s.json",
          "diff @s.json @s.json --markdown-out @.md", "report @/@.json -o @.xml", "open @/@.json",
          "pack @/@.json -o @p --label @", "scorecard @/@.json --title @", "validate @/@.json", "findings @/@.json",
          "suggest @/@.json", "table @/@.json", "flamegraph @/@.json -o @.folded",
          "baseline create @/@.json -o @b.json", "compare @b.json @/@.json", "doctor --fix --config-out @.yml",
          "config @.yml", "doctor --fix --config-out @c.rb", "codes --config @c.rb",
          "monitor --duration 0 -o @t.json", "trends @t.json", "env"
        )

        expect(statuses).to all(eq(0)), result.to_s
        expect(result.stdout).to be_valid_encoding.and include("Größe::ZÄHLER", "#{shown}: ATTENTION")
        expect(files).to include("#{word}/#{word}.json".b, "#{word}/#{word}.html".b, "#{word}.xml".b)
      end

      it "names what is wrong with each" do
        write("#{word}x.rb", "raise 'ü'")
        write("#{word}y.rb", "ü(")
        write("#{word}.yml", "größe: 1")
        statuses, result = commands(
          "@", "help @", "explain @", "--@", "report @.no", "heap @.no", "heap @.rb", "traces @", "postmortem @",
          "measure --file @.no", "measure --file @x.rb", "measure --file @y.rb", "config @.yml", "config @x.rb",
          "config @y.rb", "retention -e 1 --cycles @", "memory @", "traces . --since @", "snapshot --mode @",
          "snapshot -o @.rb/@.json", "findings @.rb --code @", "completion @", "compare @ @ --threshold @"
        )

        expect(statuses).to all(eq(2)), result.to_s
        expect(result.stderr).to be_valid_encoding.and include("#{shown}.no: cannot be read", "#{shown}x.rb:1: ü")
      end

      it "writes and reads heaps, sessions, traces and records" do
        write("app.rb", <<~'RUBY')
          name = ENV.fetch("NAME")
          HeapScope.config.trace_dir = "#{name}-traces"
          HeapScope.config.trace_rate = 1.0
          HeapScope::Recorder.start(dir: "#{name}-records", every: 0.2)
          load "#{name}.rb"
          Thread.current.name = name
          Thread.current[name.b.to_sym] = Größe.new.instance_variable_set("@#{name}".b, [])
          Object.const_set("X#{name}".b, Class.new { const_set(:ALL, [new]) })
          HeapScope.trace(name) { HeapScope.span(name) { Array.new(2000) { Größe.new } } }
          2.times { |index| HeapScope::Heap.capture.save("#{name}#{index}.heap") }
          report = HeapScope.session(name).retention_test(cycles: 5, label: name, metadata: { name => name }) do
            200.times { Object.const_get("X#{name}".b).then { |type| type::ALL << type.new } }
          end
          HeapScope.pack(report, name, label: "ü")
          HeapScope::TrendStore.new("#{name}/#{name}.json").append(rss_bytes: 1, top_class: name)
          HeapScope.peak { "x" * 100_000 }.save_html("#{name}-peak.html")
          puts report, HeapScope.why(Größe::ZÄHLER), HeapScope::Session.list.size, report.scorecard(title: name)
          HeapScope::Detectors.analyze_thread_locals
          sleep 0.05 while Dir.glob("**/capture-*.heap").empty?
          puts Encoding.default_external
        RUBY
        app = ruby("-rheapscope", "app.rb").check!
        statuses, result = commands(
          "heap @0.heap --html @.html", "why @0.heap Größe", "sessions", "history", "traces @-traces --html @t.html",
          "traces @-traces --against @-traces", "traces @-traces --format prometheus -o @.prom",
          "traces @-traces --endpoint @", "leaks @0.heap @1.heap -o @l.json", "postmortem @-records --html @r.html"
        )

        expect(app).to have_attributes(stderr: "", stdout: end_with(locale == "C" ? "US-ASCII\n" : "UTF-8\n"))
        expect(statuses).to match([*[0] * 8, *[satisfy { _1 != 2 }] * 2]), result.to_s
        expect(result.stdout).to be_valid_encoding.and include("200 instances of Größe")
      end

      it "runs the rake tasks", :frameworks do
        write("Rakefile", 'require "heapscope/rake"')
        write("config.ru", "run ->(_) { [200, {}, []] }")
        write("#{word}w.rb", "($größe ||= []).concat(Array.new(200) { Object.new })")
        { "leaks FILE=@w.rb OUTPUT=@/@.xml IGNORE=@" => 1, "heap FILE=@.rb CLASS=@ OUTPUT=@.json" => 0,
          "traces PATHS=/@ OUTPUT=@.html" => 0, "baseline FILE=@w.rb BASELINE=@b.json" => 0,
          "check FILE=@w.rb BASELINE=@b.json" => 0, "leaks FILE=@.no" => 2, "leaks HAR=@.rb" => 2,
          "leaks TASK=@" => 2 }.each do |line, status|
          task, *settings = line.split
          given = settings.to_h { |setting| setting.split("=").then { [_1, _2.split("@", -1).join(word)] } }
          result = rake("heapscope:#{task}", chdir: dir, env: env.merge(given))

          expect(result).to exit_with(status), "#{line}: #{result}"
          expect(result.stderr.scrub).not_to match(/unexpected|aborted/)
        end
        expect(files).to include("#{word}/#{word}.xml".b, "#{word}b.json".b)
      end

      it "runs the matchers and the suite's report" do
        write("#{word}_test.rb", <<~RUBY)
          Dir.chdir("/") { require "minitest/autorun" } # Minitest 6 cannot load in a folder with stray bytes.
          %w[heapscope/suite heapscope/minitest rspec/expectations heapscope/rspec].each { require _1 }
          ZÄHLER = []
          class GrößeTest < Minitest::Test
            include RSpec::Matchers
            def test_größe
              matcher = leak_memory.cycles(4).ignoring("ü")
              assert matcher.matches?(-> { 200.times { ZÄHLER << Object.new } })
              assert_includes matcher.failure_message_when_negated, "ZÄHLER"
            end
          end
        RUBY
        result = ruby("#{word}_test.rb", "HEAPSCOPE_SUITE_OUTPUT" => "#{word}.json").check!

        expect(result.stderr).to include("Saved ").and(satisfy { !_1.include?("failed") })
        expect(files).to include("#{word}.json".b)
      end
    end
  end
end
