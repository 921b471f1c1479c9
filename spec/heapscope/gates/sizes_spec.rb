# frozen_string_literal: true

RSpec.describe "the gate on size" do
  include ValueBuilders

  let(:app) { File.join(__dir__, "fixtures/sized_app") }

  describe "in the rake tasks", :frameworks, :hook do
    before(:context) do
      @recorded = Dir.mktmpdir("heapscope-sizes")
      rake("heapscope:baseline", "PATHS=/list,/export?key=hunter2", "CYCLES=4", "BASELINE=#{@recorded}/baseline.json",
           chdir: File.join(__dir__, "fixtures/sized_app")).check!
    end

    after(:context) { FileUtils.remove_entry(@recorded) }

    let(:file) { scratch("baseline.json").tap { FileUtils.cp("#{@recorded}/baseline.json", _1) } }
    let(:paths) { "PATHS=/list,/export?key=hunter2" }

    def run(name, *arguments, chdir: app) = rake("heapscope:#{name}", "BASELINE=#{file}", *arguments, chdir:)

    it "saves what the app's code says that it holds and makes, and no value" do
      sizes = JSON.parse(File.read(file), symbolize_names: true)[:sizes]
      export = sizes[:endpoints].find { _1[:name] == "GET /export?key=*" }

      expect(%i[objects bytes peak].map { export.dig(_1, :amount) })
        .to match([be_within(100).of(10_000 * 2), be_between(10_000 * 500, 10_000 * 800),
                   be_between(5000 * 450, 5000 * 750)])
      expect(sizes[:libraries]).to include(include(name: "palette", bytes: be_between(10_000 * 200, 10_000 * 400)))
      expect(File.read(file)).not_to include("hunter")
    end

    it "passes a patch upgrade of a gem in another checkout" do
      FileUtils.cp_r(app, other = scratch("another-checkout"))
      File.rename("#{other}/gems/palette-1.0.0", "#{other}/gems/palette-1.0.1")

      expect(run(:check, paths, "COLOURS=10300", chdir: other))
        .to exit_with(0).and have_attributes(stdout: /Compared the heap and 2 endpoints: nothing/, stderr: "")
    end

    it "fails on 30% more, and names the gem, the holder and the lines in every format" do
      result = run(:check, paths, "COLOURS=13000", "ROWS=2800", "BATCH=6500", "OUTPUT=#{scratch("run.json")}",
                   "GITHUB_ACTIONS=true", "GITHUB_WORKSPACE=#{app}")
      lines = File.readlines("#{app}/config.ru")
      rows, batch = ["rows =", "batch ="].map { |code| lines.index { _1.include?(code) } + 1 }
      saved = JSON.parse(File.binread(scratch("run.json")))
      command = ->(*words) { run_command(*Subprocess::RUBY, "exe/heapscope", *words, scratch("run.json")) }

      expect(result).to exit_with(1).and have_attributes(
        stdout: include("in Palette::COLOURS", "objects at config.ru:#{rows}", "::error file=config.ru,line=#{batch},")
      )
      expect(saved["size_check"]["regressions"].map { _1.values_at("name", "measure") })
        .to eq([%w[palette heap], ["GET /list", "objects"], ["GET /list", "bytes"], ["GET /export?key=*", "peak"]])
      expect(command.call("report", "--format", "junit").stdout).to include('failures="3"', 'name="size of palette"')
      expect([command.call("compare", file), command.call("compare", file, "--size-threshold", "50%")])
        .to match([exit_with(1), exit_with(0)])
    end

    it "keeps apart two paths that differ only in a value" do
      expect(run(:baseline, "PATHS=/list?key=one,/list?key=two", "CYCLES=4").stdout)
        .to match(%r{GET /list\?key=\* +[\d,]+ objects.*\n +GET /list\?key=\* \(2\) +[\d,]+ objects})
    end

    it "leaves out an ignored holder" do
      expect(run(:check, paths, "COLOURS=20000", "IGNORE=Palette::COLOURS")).to exit_with(0)
    end

    it "runs a task no more often than a hunt does, and accepts an increase when it is recorded again" do
      run(:baseline, "TASK=import", "CYCLES=4", "LOG=#{scratch("log")}").check!
      expect(File.size(scratch("log"))).to eq(2 + 4)

      expect(run(:check, "ROWS=2600")).to exit_with(1).and have_attributes(stdout: /import allocates .*Rakefile:\d/m)
      run(:baseline, "ROWS=2600").check!
      expect(run(:check, "ROWS=2600")).to exit_with(0)
    end

    it "still gates leaks with a baseline of 1.1, and says that it has no sizes" do
      FileUtils.cp("#{app}/baseline-1.1.json", file)

      expect(run(:check, "LEAK=1"))
        .to exit_with(1).and have_attributes(stdout: /New leak +Pages::SEEN.*because the baseline has none/m)
    end
  end

  describe "for a recording", :frameworks, :hook do
    include_context "with recordings"

    it "names a request that has no route by its position, and by no word of its path" do
      run(:baseline, har(entry("GET /alice/profile"), entry("GET /bob")), "CYCLES=4", "BASELINE=#{scratch("b.json")}")

      expect(JSON.parse(File.read(scratch("b.json"))).dig("sizes", "endpoints").map { _1["name"] })
        .to eq(["request 1", "request 2"])
    end
  end

  describe "in a comparison with the kept baseline of 2.0" do
    let(:file) { "#{app}/baseline-2.0.json" }

    # The block changes a copy of the baseline's sizes, which then are the run's.
    def check(**options)
      sizes = JSON.parse(File.read(file))["sizes"]
      yield sizes, sizes["endpoints"].first, sizes["libraries"].to_h { [_1["name"], _1] }
      report = JSON.parse(build_full_report.to_json).merge("sizes" => sizes, "capped" => false)
      HeapScope::Baseline.compare(file, HeapScope::Report.from_h(report), **options)[:sizes]
    end

    def double(figure) = figure.merge!("amount" => figure["amount"] * 2)

    it "lets a threshold that is given apply, unless sizes have their own" do
      counts = [{}, { threshold: 1.5 }, { threshold: 1.5, size_threshold: 0.9 }].map do |options|
        check(**options) { |_, list| double(list["objects"]) }[:regressions].size
      end

      expect(counts).to eq([1, 0, 1])
    end

    it "compares nothing from another Ruby, and says so" do
      outcome = check do |sizes, list|
        sizes["conditions"] = ["Ruby 9.0"]
        double(list["objects"])
      end

      expect(outcome).to include(regressions: [], notes: [/baseline is from Ruby 3.1, and this run has Ruby 9.0/])
    end

    it "names a new and a removed endpoint, and compares the others" do
      outcome = check do |sizes, list, libraries|
        sizes["endpoints"].last["name"] = "GET /new"
        libraries["app"]["bytes"] += 5_000_000
        double(list["bytes"])
      end

      expect(outcome).to include(regressions: [include(name: "GET /list", measure: :bytes)],
                                 notes: [%r{lacks GET /new}, %r{did not measure GET /export}])
    end

    it "passes a small gem that doubled and bytes that changed library, and fails many small rises together" do
      small = check { |_, _, libraries| libraries["app"]["bytes"] *= 2 }
      moved = check { |_, _, all| all["app"]["bytes"] += all["palette"]["bytes"].tap { all["palette"]["bytes"] = 0 } }
      spread = check do |sizes, _, libraries|
        sizes["libraries"] += Array.new(20) { libraries["app"].merge("name" => "gem#{_1}", "bytes" => 150_000) }
      end

      expect([small, moved, spread].map { |outcome| outcome[:regressions].map { _1[:name] } })
        .to eq([[], [], ["the heap"]])
    end

    it "names the line that rose after an edit has moved the lines, and the gem across its versions" do
      before = { amount: 9000, lines: { "a.rb:3" => 6000, "a.rb:9" => 1000, "oj-3.1.0/oj.rb:1" => 2000 },
                 libraries: { "oj" => 2000 } }
      after = { amount: 12_000, lines: { "a.rb:5" => 6100, "a.rb:11" => 3900, "oj-3.2.0/oj.rb:1" => 2000 },
                libraries: { "oj" => 2000, "csv" => 2900 } }

      expect(HeapScope.const_get(:Regression)::Causes.new(before, after).to_a)
        .to eq([{ site: "a.rb:11", change: 3000 }, { library: "csv", change: 2900 }])
    end

    it "refuses damaged sizes" do
      damaged = scratch_file("damaged.json", File.read(file).sub(/"amount": \d+/, '"amount": "many"'))

      expect { HeapScope::Baseline.compare(damaged, build_full_report) }
        .to raise_error(HeapScope::InvalidReportError, /sizes.endpoints\[0\].objects.amount must be a whole number/)
    end
  end
end
