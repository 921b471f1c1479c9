# frozen_string_literal: true

RSpec.describe "The command line" do
  include_context "with the command line"

  it "has the documented statuses" do
    expect(%i[EXIT_OK EXIT_REGRESSION EXIT_INVALID EXIT_CAPABILITY].map { HeapScope::CLI.const_get(_1) })
      .to eq([0, 1, 2, 3])
  end

  it "leaves its arguments alone" do
    expect { HeapScope::CLI.new.run(["--quiet", "version"].freeze) }.to output(/#{HeapScope::VERSION}/).to_stdout
  end

  it "takes global flags before or after the command" do
    outputs = [%w[--json version], %w[version --json], %w[--json -v], %w[codes --version --json]].map { cli(*_1) }
    expect(outputs.map { JSON.parse(_1.stdout) }).to all(eq("version" => HeapScope::VERSION))
  end

  {
    %w[mesure] => /unknown command "mesure"; did you mean measure\?/,
    %w[help retension] => /did you mean retention\?/,
    ["\e[2J\xFF"] => /unknown command "\\e\[2J\\xFF"/,
    %w[retention --cyles 3] => /--cyles; did you mean --cycles\?/,
    %w[retention --cycles 0] => /--cycles must be a whole number of at least 1, got "0"/,
    %w[retention --cycles=2.5] => /--cycles must be a whole number/,
    %w[retention --cycles] => /--cycles needs a value/,
    %w[monitor --interval 0] => /--interval must be a number above 0/,
    %w[monitor --duration 1e99] => /--duration must be a number/,
    %w[snapshot --mode fast] => /--mode must be one of lightweight, .*got "fast"/,
    %w[snapshot --slim=yes] => /--slim takes no value/,
    %w[snapshot -o --json] => /needs a value/,
    ["pack", "report-1.0.json", "--label", ""] => /--label needs a value/,
    %w[diff one.json] => /missing AFTER; usage: heapscope diff BEFORE AFTER/,
    %w[codes all] => /unexpected argument "all"/,
    ["report", ""] => /an argument is empty/,
    %w[completion fish] => /expected bash or zsh or powershell, got "fish"/,
    %w[baseline delete x] => /expected create/,
    %w[explain HS999] => /unknown finding code "HS999"/,
    %w[measure] => /give --file PATH or --eval CODE/,
    %w[measure --file a.rb --eval 1] => /not both/,
    %w[measure --file a.rb] => /a\.rb: cannot be read \(No such file/,
    %w[--config none.yml codes] => /none\.yml/,
    %w[--*-completion-bash=x] => /invalid option/
  }.each do |argv, cause|
    it("refuses #{argv.inspect}") { expect(cli(*argv)).to be_refused(cause).and have_attributes(stdout: "") }
  end

  describe "settings" do
    before { File.write("settings.yml", "mode: deep\nmin_retention_cycles: 7\n") }

    def mode(*argv) = cli_json("snapshot", "--slim", *argv)[:mode]

    it "ranks the flag over the environment, and that over the file" do
      ENV["HEAPSCOPE_CONFIG"] = "settings.yml"
      expect(mode).to eq("deep")
      ENV["HEAPSCOPE_MODE"] = "production_safe"
      expect([mode, mode("--mode", "lightweight")]).to eq(%w[production_safe lightweight])
    end

    it "names a variable with a wrong value, and still gives help" do
      ENV["HEAPSCOPE_MODE"] = "fast"
      expect(cli("snapshot")).to be_refused(/HEAPSCOPE_MODE must be one of/)
      expect(cli("snapshot", "--help").status).to eq(0)
    end

    it "leaves the config as it found it" do
      config = HeapScope.configure { _1.max_edges = 1_000_000_000 }
      cli("--config", "settings.yml", "--quiet", "snapshot", "--eval", "HeapScope.ignore_class('X')")
      expect(HeapScope.config).to be(config).and have_attributes(
        mode: :standard, quiet: false, min_retention_cycles: 3, ignored_classes: [], max_edges: 1_000_000_000
      )
    end

    it "returns when a config file exits" do
      File.write("settings.rb", "exit")
      expect(cli("--config", "settings.rb", "codes")).to be_refused(/exit/)
    end

    it "drops notices when quiet" do
      notices = ->(*flags) { cli("snapshot", "-o", "s.json", *flags).stderr }
      expect([notices.call, notices.call("--quiet")]).to eq(["Saved s.json\n", ""])
      expect(%w[1 0].map { |value| (ENV["HEAPSCOPE_QUIET"] = value) && notices.call }).to eq(["", "Saved s.json\n"])
    end
  end

  describe "colour" do
    before { ENV["TERM"] = "xterm" }

    def colored?(*flags, tty:)
      out = StringIO.new.tap { |io| io.define_singleton_method(:tty?) { tty } }
      cli("report", "report-1.0.json", *flags, out:).stdout.include?("\e[")
    end

    it "is for terminals, unless a flag says otherwise" do
      expect([colored?(tty: true), colored?("--color", tty: false)]).to all(be(true))
      expect([colored?(tty: false), colored?("--no-color", tty: true), colored?("--json", tty: true)]).to all(be(false))
    end

    it "is never used with NO_COLOR" do
      ENV["NO_COLOR"] = "1"
      expect([colored?(tty: true), colored?("--color", tty: true)]).to all(be(false))
    end
  end

  it "keeps its status, and says nothing, when the reader has gone" do
    reader, writer = IO.pipe
    reader.close
    [[], ["--json"]].each do |flags|
      pid = spawn(*executable, "report", "report-1.0.json", "--fail-on", "low", *flags, out: writer, err: "err")
      expect([Process.wait2(pid).last.exitstatus, File.read("err")]).to eq([1, ""])
    end
  ensure
    writer.close
  end
end
