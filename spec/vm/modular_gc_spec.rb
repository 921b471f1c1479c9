# frozen_string_literal: true

# Few Rubies are built with a modular GC, so by default only the collector's name is changed, before the gem loads. On a
# Ruby that has a real one, set SPEC_GC_LIBRARY to its name.
RSpec.describe "A process with a GC other than Ruby's default", if: RUBY_VERSION >= "3.4" do
  let(:dir) { Dir.mktmpdir }
  let(:name) { ENV.fetch("SPEC_GC_LIBRARY", "mmtk") }
  let(:refusal) { %(only Ruby's default GC is supported, and this process uses "#{name}") }
  let(:env) do
    next { "RUBY_GC_LIBRARY" => name } if ENV.key?("SPEC_GC_LIBRARY")

    File.write(File.join(dir, "other_gc.rb"), "def GC.config = { implementation: #{name.dump} }")
    { "RUBYOPT" => "-W0 -r#{dir}/other_gc.rb" }
  end

  after { FileUtils.rm_rf(dir) }

  # run_ruby would load the gem before RUBYOPT's file.
  def program(source, *arguments)
    run_command(*Subprocess::RUBY, "-e", %(require "heapscope"; #{source}), "--", *arguments, env:)
  end

  def heapscope(*arguments) = run_command(*Subprocess::RUBY, "exe/heapscope", *arguments, env:)

  it "loads the gem without a word" do
    result = program("GC.start; print Array.new(100_000) { Object.new }.size")

    expect(result).to be_success.and have_attributes(stdout: "100000", stderr: "")
  end

  it "refuses each measurement before it runs the block" do
    calls = ["snapshot", "memory", "why(ARGV)", "measure { abort }", "retention_test { abort }", "peak { abort }",
             "Heap.capture", "AllocationTracer.start!", "Globals.inventory", "Closures.inventory", "Fibers.inventory"]
    result = program(<<~RUBY, *calls).check!
      require "json"
      puts JSON.generate(ARGV.to_h do |call|
        [call, eval("HeapScope::\#{call}").class]
      rescue HeapScope::CapabilityError => e
        [call, e.message]
      end)
    RUBY

    expect(JSON.parse(result.stdout)).to match(calls.to_h { [_1, include(refusal)] })
  end

  it "serves requests behind the middleware, times them, and says why it does no more" do
    result = program(<<~RUBY)
      require "heapscope/middleware"
      app = HeapScope::Middleware.new(->(_) { [200, {}, [HeapScope.span("work") { "served" }]] }, sample_rate: 1)
      app = HeapScope::Traces::Middleware.new(app)
      3.times { puts app.call("REQUEST_METHOD" => "GET", "PATH_INFO" => "/").last }
      puts HeapScope.traces
    RUBY

    expect(result).to be_success.and have_attributes(stderr: include(refusal))
    expect(result.stdout).to start_with("served\n" * 3).and include("3 requests")
    expect(result.stdout.split.join(" ")).to include(refusal)
  end

  it "has an agent that passes the refusal on, and goes on running" do
    result = program(<<~RUBY, *Subprocess::RUBY, "exe/heapscope", File.join(dir, "app.heap"))
      HeapScope::Agent.start
      *command, file = ARGV
      system({ "RUBYOPT" => nil, "RUBY_GC_LIBRARY" => nil }, *command, "capture", Process.pid.to_s, "-o", file)
      print $?.exitstatus
    RUBY

    expect(result).to be_success.and have_attributes(stdout: "3", stderr: include(refusal))
  end

  it "is told so by doctor and by a command that measures" do
    expect(heapscope("doctor").stdout).to match(/^unsupported +#{refusal}/)
    expect(heapscope("snapshot")).to exit_with(3).and have_attributes(stderr: include(refusal))
  end

  it "still reads a heap that another process saved" do
    run_ruby("KEPT = Array.new(50_000) { +'' }; HeapScope::Heap.capture.save(ARGV[0])", file = "#{dir}/app.heap").check!

    expect(heapscope("heap", file)).to be_success.and have_attributes(stdout: include("KEPT"))
  end

  it "is not assumed from RUBY_GC_LIBRARY alone" do
    found = ruby_json(<<~RUBY, env: { "RUBY_GC_LIBRARY" => "default" })
      puts JSON.generate([HeapScope.doctor[:unsupported], HeapScope::Heap.capture.class])
    RUBY

    expect(found).to eq([nil, "HeapScope::Heap"])
  end
end
