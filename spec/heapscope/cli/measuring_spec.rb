# frozen_string_literal: true

RSpec.describe "The commands that measure" do
  include_context "with the command line"

  let(:leak) { "($kept ||= []).concat(Array.new(2000) { Object.new })" }

  describe "retention" do
    it "defines things once, and repeats the rest" do
      File.write("helper.rb", "HELPER = 1")
      File.write("work.rb", "\uFEFF#{<<~RUBY}")
        require_relative "helper"
        class Order < Struct.new(:id); end
        "é".size; ORDERS = []; NOTE = <<~TEXT
          a heredoc
        TEXT
        SIZES = 1, 2
        def work = 100.times { ORDERS << Order.new(_1) }
        if __FILE__ == $PROGRAM_NAME
          INNER = (1)
          work
          print ARGV.size
        end
      RUBY
      result = heapscope("retention", "--file", "work.rb", "--cycles", "4", "--json")
      holder, *others = JSON.parse(result.stdout)["holders"]
      expect([result.status, result.stderr, others]).to eq([1, "00000", []])
      expect(holder).to include("path" => "ORDERS", "series" => [100, 200, 300, 400, 500])
      expect(holder["allocation_sites"].first["site"]).to eq("work.rb:7") if HeapScope::AllocationTracer.available?
    end

    it "passes code that keeps nothing, and runs it as often as asked" do
      result = heapscope("retention", "-e", "print Array.new(2000) { Object.new }.size / 2000", "--warmup", "2",
                         "--cycles", "5", "--fail-on", "low")
      expect(result).to have_attributes(status: 0, stdout: start_with("1111111No leak found in 5 cycles"))
    end

    it "runs until the answer is clear, and exits 1 on a leak unless told not to" do
      result = heapscope("retention", "-e", "($kept ||= []) << Object.new", "--within", "2", "--json")

      expect([result.status, JSON.parse(result.stdout).dig("metadata", "cycles")]).to match([1, be > 8])
      expect(heapscope("retention", "-e", leak, "--cycles", "4", "--fail-on", "none").status).to eq(0)
    end

    it "exits 2 on an error in a late cycle, and gives no verdict" do
      expect(heapscope("retention", "-e", "raise 'late' if (($kept ||= []) << Object.new).size > 30"))
        .to be_refused(/--eval:1: late \(RuntimeError\)/).and have_attributes(stdout: "")
    end

    it "exits 3 when it cannot tell" do
      expect(cli("retention", "-e", "1", "--cycles", "2")).to have_attributes(status: 3, stdout: /Inconclusive/)
      expect(cli("retention", "-e", "class Idle; end")).to have_attributes(status: 3, stderr: /no work to repeat/)
    end
  end

  describe "measure" do
    it "fails on a leak only when asked to, and saves the report" do
      expect(heapscope("measure", "--eval", leak, "--fail-on-medium").status).to eq(1)
      result = heapscope("measure", "--eval", leak, "-o", "out/r.json", "--html", "r.html", "--recovery-wait", "0")
      report = HeapScope::Report.load("out/r.json")
      expect([result.status, report.retained_count_for(Object)]).to eq([0, 2000])
      expect(report.metadata[:phases]).to include(:after_idle)
      expect(File.read("r.html")).to include("$kept")
    end

    it "is inconclusive without a GC" do
      expect(%w[--no-force-gc --mode=production_safe].map { cli("measure", "-e", "1", _1).status }).to eq([3, 3])
    end

    it "keeps all that the code prints out of its JSON" do
      result = heapscope("--json", "measure", "-e", "puts 1; STDOUT.puts 2; system('echo 3')")
      expect(JSON.parse(result.stdout)["metadata"]).to include("kind" => "measure")
      expect(result.stderr.split).to match_array(%w[1 2 3])
    end

    it "still prints the report when it cannot be saved" do
      expect(cli("measure", "-e", "1", "-o", "report-1.0.json/r.json"))
        .to be_refused(%r{cannot write report-1.0.json/r.json}).and have_attributes(stdout: /One run kept/)
    end
  end

  it "probes with a scorecard" do
    expect(heapscope("probe", "-e", leak, "--title", "Import", "--fail-on", "high"))
      .to have_attributes(status: 1, stdout: start_with("Import: ATTENTION"))
  end

  describe "the user's code" do
    {
      "1\nraise 'boom'" => /work\.rb:2: boom \(RuntimeError\)$/,
      "1\n1 +* 2\n" => /work\.rb:2: syntax error/,
      "require 'no/such'; work" => /work\.rb:1: cannot load such file/,
      "raise Exception, \"\\e[2J\\xFF\\nmore\"" => /work\.rb:1: \\e\[2J\\xFF \(Exception\)/,
      "1\nload './other.rb'" => /work\.rb:2: inner \(RuntimeError\), raised at .*other\.rb:3/,
      "Struct.new(:key).new('secret').nope" => /: undefined method `nope' for an instance of \(anonymous\) \(NoM/,
      "'secret'.freeze << 'x'" => /work\.rb:1: can't modify a frozen String \(FrozenError\)$/,
      "Strng" => /work\.rb:1: uninitialized constant Strng \(NameError\)$/,
      "File.nope" => /work\.rb:1: undefined method `nope' for File \(NoMethodError\)$/,
      "nil.nope" => /work\.rb:1: undefined method `nope' for nil \(NoMethodError\)$/,
      "{ a: 'secret' } => { b: }" => /work\.rb:1: no pattern matched \(NoMatchingPatternKeyError\)$/,
      "exit 4" => /work\.rb:1: the code exited with status 4/,
      "raise Errno::EPIPE" => /work\.rb:1: Broken pipe/
    }.each do |source, cause|
      it "is blamed for #{source.inspect}" do
        File.write("work.rb", source)
        File.write("other.rb", "\n\nraise 'inner'")
        expect(%w[measure retention monitor].map { cli(_1, "--file", "work.rb", "--quiet") }).to all(be_refused(cause))
      end
    end

    it "may boot a Rails app that has config.heapscope", :native_gems do
      File.write("work.rb", <<~RUBY)
        require "logger"
        require "rails"
        require "#{Subprocess::ROOT}/lib/heapscope"
        class App < Rails::Application
          config.heapscope.traces = false
        end
        ORDERS = []
        100.times { ORDERS << Object.new }
      RUBY

      expect(heapscope("retention", "--file", "work.rb", "--cycles", "5"))
        .to have_attributes(status: 1, stdout: /^ORDERS  /)
    end

    it "may end with exit" do
      expect(cli("snapshot", "-e", "exit").status).to eq(0)
    end

    it "has its backtrace shown when verbose" do
      expect(cli("snapshot", "-e", "[1].each { raise }", "--verbose").stderr).to match(/from --eval:1:in .*each/)
    end

    it "ends quietly on Ctrl-C" do
      expect(heapscope("retention", "-e", "Process.kill(:INT, $$); sleep"))
        .to have_attributes(status: 130, stdout: "", stderr: "")
    end
  end

  it "saves a slim snapshot" do
    cli("snapshot", "--slim", "--force-gc", "-o", "slim.json")
    expect(HeapScope::Snapshot.load("slim.json").class_stats.size).to eq(40)
  end

  it "saves a snapshot with sites for a flame graph", :hook do
    heapscope("snapshot", "-e", "$a = Array.new(2000) {\nObject.new }", "--track-allocations", "-o", "sites.json")
    expect(cli("flamegraph", "sites.json").stdout).to match(/^--eval:2;.*;Object 2000$/)
    expect(cli("flamegraph", "sites.json", "--unit", "bytes").stdout).to match(/;Object 80000$/)
    cli("flamegraph", "sites.json", "--format", "speedscope", "-o", "flame.json")
    expect(JSON.parse(File.read("flame.json"))).to include("profiles")
  end

  # Two holders gain 50 objects each from one line, in the three cycles that record lines.
  it "draws a flame graph of the lines that a leak hunt found", :hook do
    work = "[$a ||= [], $b ||= []].each { |list| 50.times {\nlist << Object.new } }"
    heapscope("retention", "-e", work, "--cycles", "4", "-o", "r.json")

    expect(cli("flamegraph", "r.json")).to have_attributes(stdout: /^--eval:2;.*;Object 300$/, stderr: "")
  end

  describe "monitor and watch" do
    it "end after the duration, with a timeline that trends reads" do
      expect(cli("monitor", "--interval", "0.02", "--duration", "0.1", "-o", "m.json").status).to eq(0)
      rows = HeapScope::Report.load("m.json").metadata[:timeline]
      expect(cli_json("trends", "m.json")).to include(samples: rows.size, rss: include(last: rows.last[:rss_bytes]))
    end

    it "end code that outlasts the duration" do
      expect(cli("monitor", "-e", "sleep", "--duration", "0.05")).to have_attributes(status: 0, stdout: /2 samples/)
    end

    it "end on Ctrl-C with a report" do
      expect(heapscope("monitor", "-e", "Process.kill(:INT, $$); sleep"))
        .to have_attributes(status: 0, stdout: /2 samples, 0 alerts/)
    end

    it "raise alerts only when watching or asked to" do
      alerts = [%w[monitor], %w[monitor --alert], %w[watch]].map do |words|
        result = heapscope(*words, "-e", "$kept = Array.new(90_000) { Object.new }", "--live-alert-slots", "30000",
                           "--rss-alert-bytes", "9999999999", "--json")
        JSON.parse(result.stdout)["metadata"]["alerts"].map { _1["kind"] }
      end
      expect(alerts).to eq([[], ["live_slots_spike"], ["live_slots_spike"]])
    end
  end

  describe "self-test" do
    it "passes" do
      expect(heapscope("self-test")).to have_attributes(status: 0, stdout: /\A(PASS .*\n){4}\z/)
    end

    it "has the planted leak's scorecard and a note in its JSON" do
      expect(JSON.parse(heapscope("self-test", "--json").stdout, symbolize_names: true))
        .to include(passed: true, note: String, scorecard: include(verdict: "ATTENTION", healthy: false))
    end

    it "fails when the leak is missed" do
      allow(HeapScope).to receive(:retention_test).and_return(HeapScope::Report.new)
      expect(cli("self-test")).to have_attributes(status: 1, stdout: /FAIL  a planted leak is found/)
    end
  end

  it "times snapshots" do
    expect(cli_json("overhead", "--runs", "2", "--mode", "standard")).to include(mode: "standard", runs: [Hash, Hash])
    expect(cli("overhead", "--runs", "1").stdout).to match(/lightweight snapshot takes [\d.,]+ ms/)
  end
end
