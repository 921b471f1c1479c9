# frozen_string_literal: true

RSpec.describe "Progress on a terminal" do
  include_context "with the command line"

  def screen(*argv) = Terminal.screen(*executable, *argv, chdir: Dir.pwd)
  def steps(shown) = shown.scan(/\e\[K([^\r]*)\.\.\. (?=\r\e\[K)/).flatten

  {
    %w[leaks work.rb --cycles 2 --html out.html] => ["warm-up 1 of 1", "cycle 2 of 2", "writing out.html"],
    %w[measure --file work.rb --config empty.rb] => ["loading empty.rb", "measuring"],
    %w[report report-1.0.json] => ["reading report-1.0.json"],
    ["traces", TraceFiles::REVISION_THREE, "--html", "out.html"] => ["reading trace_dir-3", "writing out.html"],
    %w[run -- true] => ["heapscope: making the report"]
  }.each do |argv, expected|
    it "shows and erases each step of #{argv.first}" do
      File.write("work.rb", "LOG = []\nLOG.clear\n")
      File.write("empty.rb", "")
      expect(steps(screen(*argv))).to include(*expected)
    end
  end

  it "goes on after a hunt's first second, though nothing is suspect" do
    shown = Terminal.screen(*Subprocess::RUBY, "-rheapscope", "-e", "HeapScope.retention_test { sleep 1 if _1 == 1 }")
    expect(steps(shown)).to include(/\Aheapscope: cycle \d+\z/)
  end

  it "counts the seconds of a step that cannot say how far it is" do
    program = <<~RUBY
      require "heapscope/cli"
      console = HeapScope::CLI.const_get(:Console).new
      ticks = Queue.new
      $stderr.define_singleton_method(:write) { |text| super(text).tap { ticks << text } }
      console.open(json: false, color: false) { console.timing("summing") { 2.times { ticks.pop } } }
    RUBY
    expect(steps(Terminal.screen(*Subprocess::RUBY, "-e", program))).to start_with("summing", /\Asumming \(\d+ s\)\z/)
  end

  it "never wraps, so that it can be erased" do
    FileUtils.cp("report-1.0.json", name = "#{"r" * 200}.json")
    expect(steps(screen("report", name))).to match [have_attributes(size: be <= 75)]
  end

  it "is left out by --quiet" do
    expect(screen("run", "--quiet", "-o", "run.json", "--", "true")).to eq("")
  end
end
