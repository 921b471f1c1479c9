# frozen_string_literal: true

RSpec.describe "the rake tasks", :frameworks do
  include ValueBuilders

  let(:app) { File.join(__dir__, "fixtures/rack_app") }

  # A few cycles, unless the example gives another number, or CYCLES= for the task's default.
  def run(name, *arguments, **env)
    env = { CYCLES: ("8" if name in :leaks | :baseline), **env }
    rake("heapscope:#{name}", *arguments, chdir: app, env: env.transform_keys(&:to_s))
  end

  it "tells CI of a new leak on its line, and of one that the baseline accepts only in passing" do
    baseline = "BASELINE=#{scratch("known.json")}"
    run(:baseline, "PATHS=/leak", baseline).check!
    known, new = ["PATHS=/leak", "FILE=work.rb"].map do |work|
      result = run(:check, work, baseline, "OUTPUT=#{scratch("out.xml")}", GITHUB_ACTIONS: "true",
                                                                           GITHUB_WORKSPACE: app)
      [result.stdout.lines.grep(/\A::(?!warning.*sizes)/), File.read(scratch("out.xml"), encoding: "UTF-8")]
    end

    expect(known).to match([[start_with("::notice file=config.ru,line=")],
                            include('failures="0" errors="0" skipped="1"')])
    expect(new).to match([[start_with("::error file=work.rb,line=")], include('failures="1"')])
  end

  describe "heapscope:leaks" do
    it "is quiet about a healthy app, shows no progress in a log, and lets the next task run" do
      result = run(:leaks, "after", "PATHS=/")

      expect(result).to exit_with(0).and have_attributes(stderr: "")
      expect(result.stdout).to include("No leak found in 8 cycles", "the next task ran")
    end

    {
      "PATHS=/,/leak" => "$rack_app.@seen", "FILE=work.rb" => "Thread.main[:rows]", "TASK=import[3]" => "IMPORTED",
      "TASK=nightly" => "IMPORTED", "TASK=remember" => /\ARake.*\.remembered\z/
    }.each do |work, holder|
      it "names #{holder.inspect} for #{work}, and saves the report" do
        expect(run(:leaks, work, "OUTPUT=#{scratch("new/report.json")}")).to exit_with(1)
        expect(HeapScope::Report.load(scratch("new/report.json")).holders.map(&:path)).to match([holder])
      end
    end

    it "goes on to confirm a leak in pages, and repeats a task or a file no further unless asked" do
      works = [%w[PATHS=/leak], %w[TASK=import], %w[FILE=work.rb], %w[TASK=import CYCLES=auto]]

      expect(works.map { run(:leaks, "CYCLES=", "WITHIN=2", *_1).stdout[/found in ([\d,]+) c/, 1].delete(",").to_i })
        .to match([be > 8, 8, 8, be > 8])
    end

    it "exits 2 on an error in a late cycle of a task or a file, and gives no verdict" do
      file = scratch_file("late.rb", "KEPT = []\nraise IOError if (KEPT << Object.new).size > 30")
      results = [run(:leaks, "TASK=tire", "CYCLES=auto"), run(:leaks, "FILE=#{file}", "CYCLES=auto"),
                 run(:baseline, "TASK=tire", "CYCLES=auto", "BASELINE=#{scratch("baseline.json")}")]

      expect(results).to all(exit_with(2).and(have_attributes(stdout: "")))
      expect(results.map(&:stderr)).to match([/IOError at Rakefile:\d+/, /late\.rb:2: .*IOError/, /IOError/])
      expect(File).not_to exist(scratch("baseline.json"))
    end

    { "ORDERS = []\n100.times { ORDERS << 'x' * 200 } if __FILE__ == $0 && ARGV.empty?" => 1,
      "SIZE = 9\n'x' * SIZE" => 0, "def work = 1" => 3, "1 +* 2" => 2 }.each do |source, status|
      it "exits #{status}, as `heapscope retention` does, for a file of #{source.inspect}" do
        file = scratch_file("work.rb", source)

        expect([run(:leaks, "FILE=#{file}"),
                run_command(*Subprocess::RUBY, "exe/heapscope", "retention", "--file", file, "--cycles", "8")])
          .to all(exit_with(status).and(satisfy { !_1.stderr.include?("warning") }))
      end
    end

    it "fills in {n} and ranges anew for each request, and alike in each run" do
      first, second = %w[a b].map do |log|
        run(:leaks, "PATHS=/a/{n}?b={n},/c/{8..9}?q={\"k\":1}", LOG: scratch(log)).check!
        File.readlines(scratch(log), chomp: true).map { _1.delete_prefix("http://localhost") }
      end

      expect(first.grep(%r{\A/a})).to eq(1.step(19, 2).map { "/a/#{_1}?b=#{_1}" })
      expect(first.grep_v(%r{\A/a}).uniq).to match_array((8..9).map { "/c/#{_1}?q=%7B%22k%22:1%7D" })
      expect(second).to eq(first)
    end

    it "suggests a pattern that works in IGNORE" do
      pattern = run(:leaks, "TASK=import").stdout[/ignore it: (.*)\n.*goes in IGNORE=/, 1]

      expect(run(:leaks, "TASK=import", "IGNORE=#{pattern}")).to exit_with(0)
    end

    it "sends each path as typed, once for each warm-up, cycle and repeat" do
      run(:leaks, "PATHS=/a?ids=1,2, /b c,/é", "HOST=https://shop.example:8443", "CYCLES=4", "WARMUP=1", "REPEAT=2",
          LOG: scratch("log"))

      expect(File.readlines(scratch("log"), chomp: true).tally)
        .to eq(%w[/a?ids=1,2 /b%20c /%C3%A9].to_h { |path| ["https://shop.example:8443#{path}", 10] })
    end

    it "is inconclusive when a path fails, and shows none of the app's data" do
      result = run(:leaks, "PATHS=/missing,/crash,/private")

      expect(result).to exit_with(3)
      expect(result.stdout).to include("/missing answered 404", "/crash raised KeyError at config.ru:", "to /login")
      expect(result.to_s).not_to include("secret")
    end

    it "names the class of the object that lacks a method, and not its contents" do
      result = run(:leaks, "FILE=#{scratch_file("typo.rb", "Struct.new(:key).new('sec' + 'ret').nope")}")

      expect(result).to exit_with(2).and have_attributes(stderr: /undefined method `nope' for an instance of/)
      expect(result.to_s).not_to include("secret")
    end

    it "is inconclusive when a path redirects" do
      expect(run(:leaks, "PATHS=/,/private")).to exit_with(3).and have_attributes(stdout: /answered 302/)
    end

    it "is inconclusive with too few cycles" do
      expect(run(:leaks, "TASK=tidy", "CYCLES=2")).to exit_with(3)
    end

    ["Other,$rack_app.@seen", '/@se{1,2}n\z/'].each do |ignored|
      it "sets aside IGNORE=#{ignored}" do
        expect(run(:leaks, "PATHS=/leak", "IGNORE=#{ignored}")).to exit_with(0).and have_attributes(stdout: /Set aside/)
      end
    end

    it "shows progress on a terminal" do
      shown = Terminal.screen(*Subprocess::RUBY, "-S", "rake", "heapscope:leaks", "TASK=tidy",
                              env: RakeTasks::UNSET, chdir: app)

      expect(shown).to include("warm-up 2 of 2", "cycle 8 of 8... \r\e[Ktidy", "No leak found")
    end

    {
      [] => "name the work", %w[PATHS=/ TASK=tidy] => "not PATHS and TASK", %w[PATHS=posts] => "starts with /",
      %w[FILE=gone.rb] => "gone.rb is not a file", %w[TASK=gone] => "not a task", %w[TASK=heapscope:leaks] => "own",
      %w[TASK=broken] => "RuntimeError at Rakefile:", %w[PATHS=/ CYCLES=many] => "CYCLES must be",
      %w[PATHS=/ WARMUP=-1] => "WARMUP must be", %w[PATHS=/ IGNORE=/(/] => "broken pattern",
      %w[PATHS=/,/{9..1}] => "path 2 of PATHS has a range that runs backwards",
      %w[PATHS=/{1...9}] => "neither {n} nor a range", %w[PATHS=/1 PATHS=/2] => "put it in quotes",
      %w[PATHS=/ HOST=a/b] => "HOST must be", %w[PATHS=/ OUTPUT=report.pdf] => "OUTPUT must be",
      %w[PATHS=/ OUTPUT=Rakefile/report.json] => "can be written"
    }.each do |arguments, cause|
      it "refuses #{arguments.inspect} in one line" do
        result = run(:leaks, *arguments)

        expect(result).to exit_with(2).and have_attributes(stdout: "")
        expect(result.stderr.lines).to match([include("heapscope:leaks: ", cause)])
      end
    end
  end

  describe "heapscope:heap" do
    it "lists the largest holders after the work" do
      expect(run(:heap, "TASK=import[50000]", "TOP=1").check!.stdout).to match(/HOLDER\n.*MB +50,001 +IMPORTED.*\n\n/)
    end

    it "lists equal Strings by their holder, without their text" do
      work = scratch_file("names.rb", 'NAMES = Array.new(9_000) { "secret" * 2 }')
      result = run(:heap, "FILE=#{work}", "TOP=1", "OUTPUT=#{scratch("heap.json")}").check!

      expect(result.stdout).to match(/WASTED +STRINGS +HOLDER\n +352 KB +9,000 +NAMES\[\*\]\n\n/)
      expect(result.stdout).not_to include("secret")
      expect(JSON.parse(File.read(scratch("heap.json")))["duplicates"])
        .to eq([{ "path" => "NAMES[*]", "count" => 9_000, "wasted_bytes" => 8_999 * 40 }])
    end

    it "saves the heap for Chrome DevTools" do
      run(:heap, "TASK=import[50]", "OUTPUT=#{scratch("app.heapsnapshot")}").check!
      file = HeapSnapshot.new(scratch("app.heapsnapshot"))
      imported = file.nodes[file.follow(file.index("<Class Object>"), "IMPORTED")]

      expect(imported.edges.map(&:name).tally).to eq("[*]" => 50, "class" => 1)
    end

    it "leads with the libraries, and saves them in its JSON" do
      text = run(:heap, "TASK=import[50000]", "OUTPUT=#{scratch("heap.json")}").check!.stdout
      document = JSON.parse(File.read(scratch("heap.json")))

      expect(text).to match(/\A.*\n\n.* LIBRARY\n/).and match(/^app: .*\n.* MB  IMPORTED/)
      expect(document["libraries"].sum { _1["bytes"] }).to eq(document["total_bytes"])
    end

    it "saves the whole heap for later questions" do
      run(:heap, "TASK=import[50000]", "OUTPUT=#{scratch("app.heap")}").check!

      expect(HeapScope::Heap.load(scratch("app.heap")).top_retainers.first)
        .to have_attributes(path: "IMPORTED", retained_objects: 50_001)
    end

    it "saves a page to explore the heap in" do
      run(:heap, "TASK=import[50000]", "OUTPUT=#{scratch("heap.html")}").check!

      expect(File.read(scratch("heap.html"), encoding: "UTF-8"))
        .to start_with("<!DOCTYPE html>").and include("<code>IMPORTED</code>", ">50,001<")
    end

    it "lists what holds a class's instances" do
      run(:heap, "PATHS=/leak", "CYCLES=70", "CLASS=Object", "OUTPUT=#{scratch("heap.json")}").check!

      expect(JSON.parse(File.read(scratch("heap.json")))["rows"].first)
        .to include("path" => "$rack_app.@seen[*]", "count" => 70)
    end
  end

  describe "heapscope:baseline and heapscope:check" do
    let(:baseline) { "BASELINE=#{scratch("baseline.json")}" }

    it "repeats the recorded work, and fails on a new leak however small" do
      run(:baseline, baseline, "PATHS=/", "CYCLES=5").check!

      expect(run(:check, baseline)).to exit_with(0).and have_attributes(stdout: /in 5 cycles.*^OK/m, stderr: "")
      expect(run(:check, baseline, LEAK: "1")).to exit_with(1).and have_attributes(stdout: /New leak +\$rack_app.@seen/)
    end

    it "finds a leak that is keyed on input, and checks it over another number of cycles" do
      expect(run(:baseline, baseline, "PATHS=/search?q=a")).to have_attributes(stdout: /with 0 known leaks/)
      expect(run(:baseline, baseline, "PATHS=/search?q={n}", "CYCLES=", "WITHIN=2").stdout)
        .to match(%r{\AGET /search\?q=\{n\}\n.*found in (?!8 )[\d,]+ cycles.*with 1 known leak}m)
      expect([run(:check, baseline), run(:check, baseline, "CYCLES=12")]).to all(exit_with(0))
      expect(run(:check, baseline, "CYCLES=12", "REPEAT=30")).to exit_with(1)
    end

    it "accepts a known leak until it rises past the threshold" do
      run(:baseline, baseline, "TASK=import[100]").check!

      expect(run(:check, baseline)).to exit_with(0)
      expect(run(:check, baseline, "TASK=import[200]")).to exit_with(1).and have_attributes(stderr: /settings differ/)
      expect(run(:check, baseline, "TASK=import[200]", "THRESHOLD=150%")).to exit_with(0)
    end

    { "a healthy run" => [0, {}, []], "a new leak under the floor" => [1, { LEAK: "1" }, []],
      "a page that fails" => [3, {}, ["PATHS=/missing"]] }.each do |run_name, (status, env, settings)|
      it "agrees with `heapscope compare` on #{run_name}" do
        run(:baseline, baseline, "PATHS=/", "CYCLES=5").check!
        compare = [*Subprocess::RUBY, "exe/heapscope", "compare", scratch("baseline.json"), scratch("run.json")]

        expect([run(:check, baseline, "OUTPUT=#{scratch("run.json")}", *settings, **env), run_command(*compare)])
          .to all(exit_with(status))
      end
    end

    it "saves no baseline of pages that fail" do
      expect(run(:baseline, baseline, "PATHS=/missing")).to exit_with(3)
      expect(File).not_to exist(scratch("baseline.json"))
    end

    it "refuses a missing or damaged baseline before any work" do
      expect(run(:check, baseline, "PATHS=/")).to exit_with(2).and have_attributes(stderr: /no baseline at/)
      scratch_file("baseline.json", '{"kind": "base')
      expect(run(:check, baseline, "PATHS=/")).to exit_with(2).and have_attributes(stderr: /cut off/, stdout: "")
    end
  end
end
