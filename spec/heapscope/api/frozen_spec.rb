# frozen_string_literal: true

RSpec.describe "A process that has frozen Object" do
  around { |example| Dir.mktmpdir("heapscope-frozen") { |dir| Dir.chdir(dir) { example.run } } }

  def frozen(feature, source)
    run_command(*Subprocess::RUBY, "-r#{feature}", "-e", "KEPT = []; Object.freeze\n#{source}", chdir: Dir.pwd)
  end

  it "can load every file but those of the agent, YAML and the frameworks" do
    result = frozen("heapscope", <<~RUBY).check!
      def (KEPT).load_all(mod, seen = [])
        mod.constants(false).each do |name|
          inner = mod.const_get(name)
          load_all(inner, seen << inner) if inner.is_a?(Module) && !seen.include?(inner)
        rescue HeapScope::CapabilityError
          puts name
        end
      end
      KEPT.load_all(HeapScope)
    RUBY

    expect(result.stdout).to eq("Agent\n")
  end

  it "finds a leak, and writes and reads it in every format" do
    result = frozen("heapscope", <<~RUBY).check!
      HeapScope.config.trace_dir = "traces"
      HeapScope::Recorder.start(dir: "records", every: 0.2)
      report = HeapScope.session("s" * 300).retention_test(within: 0.5) { 200.times { KEPT << Object.new } }
      HeapScope::Reproduction.attach!(report)
      puts HeapScope::Report.load(HeapScope.pack(report, "pack")[:json]).holders.map(&:path)
      HeapScope::Baseline.create(report, "baseline.json")
      HeapScope::Heap.load(HeapScope::Heap.capture.save("a.heap")).save_html("heap.html")
      HeapScope.peak { "x" * 100_000 }.save_html("peak.html")
      HeapScope::Traces::Middleware.new(->(_) { [200, {}, []] }).call("PATH_INFO" => "/")
      [HeapScope::Traces::Metrics, HeapScope::Traces::Dashboard].each { p _1.call("REQUEST_METHOD" => "GET").first }
      [HeapScope.doctor, HeapScope.memory.to_text, HeapScope.why(KEPT), HeapScope::Monitor.start.stop.to_json]
      HeapScope.load_config!(HeapScope.write_config!("config.rb"))
      sleep 0.05 while Dir["records/*/capture-*.heap"].empty?
    RUBY

    expect(result).to have_attributes(stdout: "KEPT\n200\n200\n", stderr: "")
    expect(Dir["traces/*.json"].size).to eq(1)
  end

  { "heapscope/middleware" => "HeapScope::Middleware.new(->(_) {}, sample_rate: 1, on_report: ->(_) { p 0 }).call({})",
    "heapscope/rspec" => "p 0 if Object.new.extend(RSpec::Matchers).leak_memory.cycles(4).does_not_match?(-> {})",
    "heapscope/cli" => "p HeapScope::CLI.run(%w[measure -e 1 --html a.html --json --quiet])" }.each do |feature, code|
    it "runs #{feature}" do
      expect(frozen(feature, code).check!).to have_attributes(stdout: match(/^0\n\z/), stderr: "")
    end
  end

  it "records an exit! as a clean exit" do
    frozen("heapscope", 'HeapScope::Recorder.start(dir: "records"); exit!(0)').check!

    expect(Dir["records/*/exited"].size).to eq(1)
  end

  it "runs a task on an app that freezes Object as it boots", :frameworks do
    File.write("Rakefile", 'require "heapscope/rake"')
    File.write("config.ru", "Object.freeze\nrun ->(_) { [200, { 'set-cookie' => 'a=1' }, []] }")

    expect(rake("heapscope:leaks", "PATHS=/", "CYCLES=4", "OUTPUT=a.html", chdir: Dir.pwd)).to exit_with(0)
  end

  { "HeapScope::Agent.start" => "socket", 'HeapScope.load_config!("a.yml")' => "psych" }.each do |code, library|
    it "says that #{code} needs #{library} to be loaded first, and then works" do
      File.write("a.yml", "mode: deep")

      expect(frozen("heapscope", code).stderr).to include(%(Put `require "#{library}"` before), "CapabilityError")
      expect(run_command(*Subprocess::RUBY, "-r#{library}", "-rheapscope", "-e", "Object.freeze; #{code}",
                         chdir: Dir.pwd, env: { "HEAPSCOPE_AGENT_DIR" => "agent" })).to be_success
    end
  end
end
