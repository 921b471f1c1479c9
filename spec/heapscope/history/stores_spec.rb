# frozen_string_literal: true

require "fileutils"

RSpec.describe "keeping reports" do
  include ReportBuilders

  let(:report) { build_full_report }
  let(:awkward_names) { ["..", ".", "../../../out", scratch("abs"), "a\\b", "a\0b", "a/b", "a%2Fb", "é" * 300] }

  def files = Dir.glob("**/*", File::FNM_DOTMATCH, base: scratch("")).select { File.file?(scratch(_1)) }

  describe HeapScope::Session do
    let(:root) { scratch("app") }
    let(:session) { HeapScope.session("nightly", root:) }

    it "records reports, and finds them again" do
      expect(session.latest).to be_nil
      entry = session.record(report, label: "import")
      expect(entry).to match(label: "import", path: "#{root}/.heapscope/sessions/nightly/001-import.json",
                             html: satisfy { File.file?(_1) }, at: /\A\d{4}-.*Z\z/, healthy: false)
      again = described_class.new("nightly", root:)
      expect(again).to have_attributes(name: "nightly", id: session.id, created_at: session.created_at,
                                       reports: [entry])
      expect(again.latest.holders).to eq(report.holders)
      expect(described_class.list(root:)).to match([include(name: "nightly", reports: [entry], dir: session.dir)])
    end

    it "measures and records" do
      reports = [session.measure(label: "a", force_gc: true) { nil }, session.retention_test(label: "b", cycles: 3) do
                                                                        nil
                                                                      end]
      expect(reports.map { _1.metadata[:kind] }).to eq(%w[measure retention_test])
      expect(session.reports).to match([include(label: "a", healthy: true), include(label: "b", healthy: true)])
    end

    it "opens a session that was saved elsewhere" do
      FileUtils.cp(report_fixture("meta.json"), session.dir)
      report.save(File.join(session.dir, "001-import.json"))
      expect(described_class.open("nightly", root:)).to have_attributes(id: "5e55", latest: be_a(HeapScope::Report))
    end

    it "keeps every name and label inside its folder, and apart from the others" do
      awkward_names.each { |name| described_class.open(name, root:).record(report, label: name) }
      expect(files).to be_any.and all(match(%r{\Aapp/\.heapscope/sessions/[^/]+/[^/]+\z}))
      expect(described_class.list(root:).map { _1[:name] }).to match_array(awkward_names)
      expect { described_class.open("", root:) }.to raise_error(ArgumentError, /name must be/)
    end

    it "loses nothing to concurrent writers" do
      folder = root
      in_parallel do |writer|
        3.times { described_class.open("nightly", root: folder).record(HeapScope::Report.new(metadata: { writer: })) }
      end
      writers = session.reports.map { HeapScope::Report.load(_1[:path]).metadata[:writer] }
      expect(writers.tally.values).to eq([3] * 6)
    end

    it "leaves a damaged session as it is, and lists the others" do
      File.write(meta = File.join(session.dir, "meta.json"), "{")
      described_class.open("weekly", root:)
      expect { session.record(report) }.to raise_error(HeapScope::InvalidReportError, /meta.json: .*cut off/)
      expect { expect(described_class.list(root:).size).to eq(1) }.to output(/meta.json/).to_stderr
      expect(File.read(meta)).to eq("{")
    end
  end

  describe HeapScope::TrendStore do
    let(:store) { described_class.new(scratch("new/trend.json")) }

    it "sums up a saved timeline" do
      expect(described_class.new(report_fixture("trend.json")).summary).to eq(
        samples: 3, rss: { first: 100, last: 150, delta: 50, max: 300 },
        live_slots: { first: 9, last: 7, delta: -2, max: 9 }, top_classes: { "String" => 2, "Order" => 1 }
      )
    end

    it "starts empty, and loses nothing to concurrent writers" do
      expect(store.summary).to include(samples: 0, rss: { first: nil, last: nil, delta: nil, max: nil })
      in_parallel { |writer| 5.times { |index| store.append(top_class: writer, "rss_bytes" => index) } }
      expect(store.load.group_by { _1[:top_class] }.values.map { |rows| rows.map { _1[:rss_bytes] } })
        .to eq([[0, 1, 2, 3, 4]] * 6)
    end

    it "refuses a wrong row, and does not overwrite another file" do
      expect { store.append(rss_bytes: "lots") }.to raise_error(ArgumentError, /rss_bytes must be a number/)
      other = described_class.new(scratch_file("other.json", "{}"))
      expect { other.append({}) }.to raise_error(HeapScope::InvalidReportError, /other.json.*must be a list/)
      expect(File.read(other.path)).to eq("{}")
    end
  end

  describe HeapScope::Pack do
    it "writes each format and a note" do
      paths = HeapScope.pack(report, scratch("out"))
      expect(paths).to include(dir: scratch("out"), json: scratch("out/heapscope-report.json"))
      expect(paths.values_at(:json, :html, :markdown, :readme).map { File.binread(_1) }).to all(include("Audit.@log"))
    end

    it "keeps a label inside the folder, and spares someone else's README" do
      FileUtils.mkdir_p(scratch("a/b/c"))
      scratch_file("a/b/c/README.txt", "mine")
      awkward_names.each { |label| described_class.export(report, scratch("a/b/c"), label:) }
      expect(files.map { File.dirname(_1) }).to eq(["a/b/c"] * ((4 * awkward_names.size) + 1))
      expect(File.read(scratch("a/b/c/README.txt"))).to eq("mine")
    end
  end
end
