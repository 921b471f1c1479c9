# frozen_string_literal: true

require "spec_helper"

RSpec.describe "the commands that read heaps" do
  include_context "with the command line"
  include_context "with heap files"

  describe "heap" do
    it "shows the largest retainers and classes" do
      expect(cli("heap", heaps.last))
        .to have_attributes(status: 0, stderr: "", stdout: /8,001  Audit::LOG  \(Array\).* 4,000  Audit::Entry$/m)
    end

    it "does not send its reader to itself" do
      expect(cli("heap", heaps.last).stdout).to include("The largest part is")
        .and(satisfy { !_1.include?("heapscope heap") })
    end

    it "prints the same as JSON" do
      expect(cli_json("heap", heaps.last, "--top", "1")).to include(
        source: "saved_heap", limitations: [], classes: [include(name: "String")],
        retainers: [include(path: "Audit::LOG", retained_objects: 8_001)]
      )
    end

    it "says that a dump's paths have no names, and shows none of its Strings" do
      expect(cli("heap", dumps.last).stdout).to include("A dump has no names").and(satisfy { !_1.include?("private") })
    end

    it "shows progress on a terminal, and erases it before the answer" do
      screen = Terminal.screen(*executable, "heap", heaps.last)

      expect(screen).to match(/reading leaking-3.heap: .*%.*\r\e\[K[\d.]+ MB in /)
    end
  end

  describe "why" do
    it "groups a class's instances by path" do
      expect(cli_json("why", heaps.last, "Audit::Entry"))
        .to include(count: 4_000, paths: [include(path: "Audit::LOG[*]", count: 4_000)])
    end

    it "counts the instances on the paths that it leaves out" do
      text = cli("why", heaps.last, "String", "--top", "1").stdout.delete(",")
      total, shown, rest = text.match(/\A(\d+) .*PATH\n.* (\d+)  \S.*and (\d+) more/m).captures

      expect(shown.to_i + rest.to_i).to eq total.to_i
    end

    it "suggests the nearest class" do
      expect(%w[Entry Audit::Entri].map { cli("why", heaps.last, _1) }).to all(be_refused(/mean Audit::Entry\?/))
    end
  end

  describe "leaks" do
    it "exits 1 for a leak, 0 for none, and 3 when it cannot tell" do
      expect([heaps, heaps("healthy"), heaps.first(2)].map { cli("leaks", *_1).status }).to eq [1, 0, 3]
    end

    it "sets aside what --ignore names, as text or as the pattern that it suggests" do
      pattern = cli("leaks", *heaps).stdout[/ignore it: (.*)\n.*goes in --ignore/, 1]

      expect([pattern, "Audit::LOG"].map { cli("leaks", *heaps, "--ignore", _1, "--ignore", "Other") })
        .to all(have_attributes(status: 0, stdout: /Set aside +Audit::LOG/))
      expect(cli("leaks", *heaps, "--ignore", "/(/")).to be_refused(/--ignore must be .*broken pattern/)
    end

    it "prints and saves the report" do
      printed = cli_json("leaks", *heaps, "-o", "leaks.json", "--html", "leaks.html")

      expect(printed[:holders]).to match [include(path: "Audit::LOG")]
      expect(%w[leaks.json leaks.html].map { File.read(_1) }).to all(include("Audit::LOG"))
    end
  end

  it "refuses a cut-off or foreign file in one line" do
    File.binwrite("cut.heap", File.binread(heaps.last, 1_000))

    %w[cut.heap report-1.0.json].each do |file|
      results = [["heap", file], ["why", file, "String"], ["leaks", heaps.first, file]].map { cli(*_1) }
      expect(results).to all(be_refused(/ #{file}: /))
    end
  end
end
