# frozen_string_literal: true

RSpec.describe "The commands that read files" do
  include_context "with the command line"

  def snapshot(counts)
    rows = counts.transform_values { |count| { count:, shallow_bytes: count * 40 } }
    HeapScope::Snapshot.new(id: "s", timestamp: Time.now, mode: :standard, rss_bytes: 1, class_stats: rows,
                            gc_stat: { heap_live_slots: counts.values.sum },
                            census: { objects: counts.values.sum, bytes: counts.values.sum * 40, collected: true,
                                      reachable: true })
  end

  before do
    snapshot("Order" => 10, "Line" => 20).save("before.json")
    snapshot("Order" => 5010, "Line" => 23).save("after.json")
    HeapScope.compare("before.json", "after.json").save("leak.json")
    HeapScope.compare("before.json", "before.json").save("calm.json")
  end

  # What each prints as JSON about a saved report, given that report's own document.
  ids = ->(findings) { findings.map { _1[:code] }.uniq.sort }
  paged = ->(json, _) { File.read(json[:html]).start_with?("<!DOCTYPE html>") }
  packed = ->(json, saved) { JSON.parse(File.read(json[:json]))["after"]["id"] == saved[:after][:id] }
  advised = ->(json, saved) { json[:next_steps].any? && (ids[json[:next_steps]] - ids[saved[:findings]]).empty? }
  answers = {
    "report" => ->(json, saved) { json[:after][:id] == saved[:after][:id] }, "open" => paged, "html" => paged,
    "pack" => packed, "export" => packed, "suggest" => advised, "ignore-suggest" => advised,
    "findings" => ->(json, saved) { ids[json] == ids[saved[:findings]] },
    "scorecard" => ->(json, saved) { json[:finding_codes].sort == ids[saved[:findings]] },
    "table" => ->(json, saved) { json.first[:delta_count] == saved[:classes].map { _1[:delta_count] }.max },
    "validate" => ->(json, _) { json.slice(:valid, :kind) == { valid: true, kind: "report" } },
    "inspect" => ->(json, saved) { json[:top_classes].size == saved[:after][:class_stats].size.clamp(..20) },
    "flamegraph" => ->(json, saved) { json[:total] == saved[:after][:allocation_sites].sum { _2[:count] } },
    "baseline create" => ->(json, _) { JSON.parse(File.read(json[:baseline]))["kind"] == "baseline" },
    "compare baseline.json" => lambda do |json, saved|
      json.values_at(:result, :current_retained_objects) == ["OK", saved[:diff][:surviving_estimate]]
    end
  }.transform_keys(&:split)
  report_readers = answers.keys

  answers.each do |words, right|
    it "#{words.join(" ")} reads reports of 0.7 and of today, and prints text or JSON" do
      %w[report-0.7.json leak.json].each do |file|
        cli("baseline", "create", file)
        saved = JSON.parse(File.read(file), symbolize_names: true)
        expect(cli(*words, file).status).to eq(0)
        expect(cli_json(*words, file)).to satisfy("be right for #{file}") { |json| right.call(json, saved) }
      end
    end
  end

  (report_readers + [%w[trends], %w[diff before.json]]).each do |words|
    it "#{words.join(" ")} names a bad file and what is wrong with it" do
      cli("baseline", "create", "calm.json")
      { "" => /empty/, File.read("leak.json")[0, 200] => /cut off/, "7" => /must be/, "<html>" => /not JSON/,
        '{"schema_version": 99}' => /newer/, '{"a": 1}' => /./ }.each do |text, cause|
        File.write("bad.json", text)
        expect(cli(*words, "bad.json")).to be_refused(/bad\.json: .*#{cause}/).and have_attributes(stdout: "")
      end
      expect(cli(*words, "none.json")).to be_refused(/none\.json: .*No such file/)
    end
  end

  it "keeps names as text" do
    snapshot("Evil\e[2J|<b>\nx" => 9000).save("evil.json")
    HeapScope.compare("before.json", "evil.json").save("r.json")
    outputs = [%w[inspect evil.json], %w[report r.json], %w[findings r.json], %w[table r.json], %w[scorecard r.json]]
    expect(outputs.map { cli(*_1).stdout }).to all(include('Evil\e[2J|<b>\nx'))
    expect(cli("inspect", "evil.json", "--markdown").stdout).to include('\|&lt;b&gt;')
  end

  it "inspects the largest classes of a file or of this process" do
    expect(cli("inspect", "after.json", "--top", "1").stdout).to match(/Order +5,010/).and satisfy { !_1["Line"] }
    expect(cli_json("inspect", "--top", "3")[:top_classes].map { _1[:name] }).to include("String")
  end

  it "diffs snapshots" do
    files = %w[before.json after.json]
    expect(cli("diff", *files, "--fail-on-medium")).to have_attributes(status: 1, stdout: /Order/)
    expect(cli("diff", "before.json", "before.json", "--fail-on", "low").status).to eq(0)
    expect(cli("diff", *files, "--scorecard-only").stdout).to start_with("diff: ATTENTION")
    expect(cli("diff", *files, "--markdown", "--markdown-out", "d.md").stdout).to eq(File.read("d.md"))
  end

  it "converts a report" do
    report = HeapScope::Report.load("leak.json")
    { "text" => report.to_text, "md" => report.to_markdown, "markdown" => report.to_markdown,
      "html" => HeapScope::Report::HTML.render(report), "json" => File.read("leak.json") }.each do |format, text|
      expect(cli("report", "leak.json", "--format", format).stdout).to eq(text)
    end
    cli("report", "leak.json", "-o", "r.md")
    expect(File.read("r.md")).to eq(report.to_markdown)
  end

  it "prints the path of the page that it wrote" do
    expect(cli("open", "leak.json").stdout).to eq("#{File.absolute_path("leak.html")}\n")
    expect(File.read("leak.html")).to include("Order")
  end

  it "packs a report" do
    cli("pack", "leak.json", "-o", "out", "--label", "night")
    expect(Dir.children("out")).to include("night.json", "night.html", "night.md")
  end

  it "filters findings, and gates on those shown" do
    findings = { "HS001" => :low, "HS002" => :medium, "HS004" => :high }
               .map { |code, severity| HeapScope::Finding.new(code:, severity:) }
    HeapScope::Report.new(findings:).save("f.json")
    codes = ->(*flags) { cli_json("findings", "f.json", *flags).map { _1[:code] } }
    expect([codes.call, codes.call("--severity", "medium"), codes.call("--code", "1")])
      .to eq([%w[HS004 HS002 HS001], %w[HS004 HS002], %w[HS001]])
    expect(%w[low medium high none].map { cli("findings", "f.json", "--code", "2", "--fail-on", _1).status })
      .to eq([1, 1, 0, 0])
  end

  it "shows a scorecard, a table and suggestions" do
    expect(cli("scorecard", "leak.json", "--title", "Nightly").stdout).to start_with("Nightly: ATTENTION")
    expect(cli("table", "leak.json", "--markdown", "--top", "1").stdout.lines.last).to match(/\| Order \|.*\+5,000/)
    expect(cli("suggest", "leak.json").stdout).to include("HS001")
    HeapScope::Report.new(before: snapshot({}), after: snapshot("Zeitwerk::Loader" => 500)).save("noisy.json")
    expect(cli("suggest", "noisy.json", "--ignores-only").stdout).to match(/\A\S*Zeitwerk\S*\n\z/)
  end

  it "compares a report with a baseline" do
    cli("baseline", "create", "calm.json", "-o", "calm-base.json")
    expect(cli("compare", "calm-base.json", "leak.json")).to have_attributes(status: 1, stdout: /\AREGRESSION/)
    expect(cli("compare", "calm-base.json", "calm.json", "--threshold", "0")).to have_attributes(status: 0)
    expect(cli("compare", "leak.json", "calm-base.json")).to be_refused(/\.json: /)
  end

  it "tells the kinds of file apart" do
    cli("baseline", "create", "calm.json")
    HeapScope::TrendStore.new("t.json").append(time: Time.now, rss_bytes: 2048, live_slots: 5, top_class: "Order")
    expect(%w[leak.json snapshot-0.7.json baseline.json t.json].map { cli_json("validate", _1)[:kind] })
      .to eq(%w[report snapshot baseline timeline])
    expect(cli("trends", "t.json").stdout).to include("1 sample", "2 KB", "Order")
    expect(cli("report", "after.json")).to be_refused(/after\.json: this is a snapshot, not a report/)
  end

  it "lists sessions and their reports" do
    expect([cli("sessions").stdout, cli("history").stdout]).to eq(["No sessions.\n", "No reports.\n"])
    %w[first second].each { HeapScope.session("night").record(HeapScope::Report.new, label: _1) }
    expect(cli("sessions").stdout).to match(/^night +2 /)
    expect(cli_json("history", "--limit", "1")).to match([include(session: "night", label: "second")])
  end
end
