# frozen_string_literal: true

require "cgi"

RSpec.describe "a report's formats" do
  include ReportBuilders

  let(:report) { build_full_report }
  let(:odd) { "<img src=x>|[a](http://b) `c` *d* _e_ &lt;\n\e[2J" }
  let(:odd_report) do
    holder = build_holder(path: odd, allocation_sites: [{ site: odd, count: 1, shallow_bytes: 1 }])
    report_retaining(5, name: odd, holders: [holder], limitations: [odd], allocation_sites: holder.allocation_sites,
                        findings: [build_finding(odd, holder:, title: odd, facts: [odd], suggestions: [odd])],
                        suspects: [{ name: odd, delta_count: 1 }], reproduction: { command: odd },
                        heapscope_version: odd)
  end

  it "writes the Markdown that is kept as a fixture" do
    saved = HeapScope::Report.load(value_fixture("report-1.0"))
    expect(File.binread(saved.save_markdown(scratch("r.md")))).to eq(File.binread(report_fixture("report.md")))
  end

  it "gives the same answer in every format, for 0.7's reports too" do
    [report, HeapScope::Report.new, HeapScope::Report.load(value_fixture("report-0.7"))].each do |each|
      pages = [HeapScope::Report::Markdown, HeapScope::Report::HTML].map { _1.render(each) }
      expect(pages).to all(include(each.to_text.lines.first.chomp, *each.findings.map(&:code)))
    end
  end

  it "keeps names as text in HTML" do
    html = HeapScope::Report::HTML.render(odd_report)
    expect(html.scan(/<(\w+)/).flatten.tally).to include("script" => 1).and(satisfy { (_1.keys & %w[img a]).empty? })
    expect(CGI.unescapeHTML(html)).to include('<img src=x>|[a](http://b) `c` *d* _e_ &lt;\n\e[2J')
  end

  it "keeps names as text in Markdown" do
    text = odd_report.to_markdown
    expect(text).to include('&lt;img src=x&gt;\|\[a\](http\://b) \`c\` \*d\* \_e\_ &amp;lt;\\\\n')
    expect(text.gsub(/\\./, "")).not_to match(/[<\[`\e]/)
    expect(HeapScope::Report.new(limitations: ["1. a", "- b", "# c_d"]).to_markdown)
      .to include("  - 1\\. a\n  - \\- b\n  - \\# c_d\n")
  end

  it "keeps names as text in a terminal" do
    texts = [odd_report.table, odd_report.findings_table, odd_report.scorecard(title: odd).to_text,
             HeapScope::Suggest.report_text(odd_report)]
    expect(texts).to all(include('&lt;\n\e[2J'))
    expect(texts.join).not_to include("\e")
  end

  describe HeapScope::Tables do
    it "lists the classes that grew" do
      expect([report.table, report.diff.to_table, described_class.class_growth(report.diff)]).to all(eq(<<~TEXT))
        CLASS  BEFORE  AFTER  DELTA   BYTES
        -----  ------  -----  -----  ------
        Order       1      9     +8  +320 B
      TEXT
    end

    it "takes a limit and a format" do
      diff = HeapScope::Diff.new(build_snapshot, build_snapshot({ "Few" => [1, 40], "Many" => [2, 80] }))
      expect(diff.to_table(format: :markdown, limit: 1).lines.drop(2)).to eq(["| Many | 0 | 2 | +2 | +80 B |\n"])
      expect { diff.to_table(format: :csv) }.to raise_error(ArgumentError, /:ascii, :markdown/)
    end

    it "lists findings" do
      expect(report.findings_table(format: :markdown))
        .to end_with("| HS004 | HIGH | Audit.@log | Unbounded collection |\n")
    end
  end

  describe HeapScope::Scorecard do
    it "sums up a report" do
      expect(HeapScope.scorecard(report, title: "Import")).to have_attributes(
        title: "Import", verdict: "ATTENTION", healthy: false, rss_delta: 0, live_delta: 8, retention_ratio: 0.8,
        top_suspects: [include(name: "Order")], finding_codes: ["HS004"], to_h: include(holders: ["Audit.@log"])
      )
    end

    it "shows an inconclusive run as that" do
      expect(HeapScope::Report.new.scorecard.to_text).to eq("HeapScope: HEALTHY\n")
      expect(HeapScope::Report.new(inconclusive: true, limitations: ["No GC."]).scorecard.to_text)
        .to eq("HeapScope: INCONCLUSIVE\n  Limits      No GC.\n")
    end

    it "is printed by probe, unless that is turned off" do
      result = nil
      expect { result = HeapScope.probe(title: "Idle") { nil } }.to output(/\AIdle: HEALTHY\n/).to_stdout
      expect(result).to have_attributes(report: be_healthy, scorecard: have_attributes(title: "Idle"), printed: true)
      expect { HeapScope::Probe.run(print: false) { nil } }.not_to output.to_stdout
    end
  end

  describe HeapScope::Flamegraph do
    let(:snapshot) do
      build_snapshot(allocation_sites: {
                       "a.rb:1" => { count: 3, shallow_bytes: 100, classes: { "A" => 2, "B" => 1 }, method_id: "go" },
                       "b;\n.rb:2" => { count: 5, shallow_bytes: 10 }
                     })
    end

    it "folds each site by class, and keeps a name to one frame" do
      expect(HeapScope.flamegraph(snapshot).render).to eq(<<~'TEXT')
        b\x3B\n.rb:2;(unknown);(unknown) 5
        a.rb:1;go;A 2
        a.rb:1;go;B 1
      TEXT
    end

    it "loses no byte of a saved snapshot" do
      graph = described_class.from_snapshot(snapshot.save(scratch("s.json")), unit: :bytes)
      expect(graph.to_h).to include(unit: :bytes, total: 110)
      expect(graph.frames.first).to have_attributes(site: "a.rb:1", method_id: "go", klass: "A", allocations: 2,
                                                    bytes: 66)
    end

    it "gives each class of one line its own bytes", :hook do
      found = ruby_json(<<~RUBY, scratch("deep.json"))
        require "objspace"
        HeapScope::AllocationTracer.with_tracing do
          $small, $large = Object.new, "x" * 50_000
          HeapScope.snapshot(mode: :deep).save(ARGV[0])
        end
        frames = HeapScope.flamegraph(ARGV[0], unit: :bytes).frames.select { _1.site.end_with?("program.rb:3") }
        puts JSON.generate([frames.to_h { [_1.klass, _1.bytes] },
                            { Object: ObjectSpace.memsize_of($small), String: ObjectSpace.memsize_of($large) }])
      RUBY
      expect(found.first).to eq(found.last)
    end

    it "gives speedscope the same stacks" do
      file = JSON.parse(HeapScope.flamegraph(snapshot).render(format: :speedscope))
      profile = file["profiles"].first
      expect(profile).to include("type" => "sampled", "weights" => [5, 2, 1], "endValue" => 8)
      expect(profile["samples"].last.map { file.dig("shared", "frames", _1, "name") }).to eq(%w[a.rb:1 go B])
    end

    it "is empty without sites" do
      expect(HeapScope.flamegraph(build_snapshot)).to be_empty.and have_attributes(to_folded: "", total: 0)
    end
  end
end
