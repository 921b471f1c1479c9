# frozen_string_literal: true

RSpec.describe "One report for many processes" do
  def merge(*reports)
    HeapScope.const_get(:Fleet).merge(reports.each_with_index.to_h do |report, at|
                                        ["worker #{at}", report]
                                      end, { pid: 7 })
  end

  def report(captures: 8, **attributes) = HeapScope::Report.new(metadata: { kind: "leaks", captures: }, **attributes)

  def leaking(path, rate, sites: {}, sources: {}, **attributes)
    holder = HeapScope::Holder.new(
      path:, bytes_per_cycle: rate, series: [0, rate, 2 * rate], sources: sources.map { { name: _1, bytes: _2 } },
      allocation_sites: sites.map do |site, count|
                          { site:, count:, shallow_bytes: count * 40, classes: { "A" => count } }
                        end
    )
    report(findings: [HeapScope::Finding.new(code: "HS004", severity: :high, subject: path, holder:)], **attributes)
  end

  def native(site, rate)
    leak = HeapScope.const_get(:NativeLeak).new(library: "libz", site:, bytes_per_cycle: rate, fingerprint: site.to_s)
    report(native_leaks: [leak], findings: [HeapScope::Finding.new(code: "HS010", severity: :medium, subject: "libz")])
  end

  let(:fleet) do
    merge(leaking("CACHE", 100, sites: { "a.rb:1" => 5, "b.rb:2" => 1 }, sources: { "Show" => 70, "Job" => 30 }),
          leaking("CACHE", 300, sites: { "b.rb:2" => 9 }, sources: { "Job" => 50 }), leaking("OTHER", 900), report)
  end

  it "has one entry for a holder, with the worst series and everyone's lines and sources" do
    expect(fleet.holders.map(&:path)).to eq(%w[OTHER CACHE])
    expect(fleet.holders.last).to have_attributes(
      series: [0, 300, 600], sources: [{ name: "Job", bytes: 80 }, { name: "Show", bytes: 70 }],
      allocation_sites: [{ site: "b.rb:2", count: 10, shallow_bytes: 400, classes: { "A" => 10 } }, include(count: 5)]
    )
    expect(fleet).to have_attributes(verdict: :leaking, metadata: include(pid: 7, processes: 4))
  end

  it "says where each was seen, in every format and after it is saved" do
    loaded = HeapScope::Report.from_h(JSON.parse(fleet.to_json))

    expect(loaded.to_h).to eq(fleet.to_h)
    expect([loaded.to_text, loaded.to_markdown, HeapScope::Report::HTML.render(loaded)])
      .to all(include("2 leaks found in 32 captures of 4 processes", "seen in 2 of 4 processes: worker 1, worker 0"))
  end

  it "has one entry for a library, with a line if any process had one" do
    merged = merge(native("a.rb:1", 10), native(nil, 99), native("b.rb:2", 20))

    expect(merged.native_leaks.map(&:to_h)).to match([include(site: "b.rb:2", other_sites: ["a.rb:1"])])
    expect(merged.findings.map(&:derived)).to match([[/seen in 3 of 3 processes/, /those of worker 2, which leaks/]])
  end

  it "says each limitation once, and sets aside nothing that leaks elsewhere" do
    aside = %w[CACHE POOL].map { |path| HeapScope::Holder.new(path:, reason: "It is small.") }
    merged = merge(leaking("CACHE", 1, limitations: ["All."]), report(set_aside: aside, limitations: %w[All. Mine.]),
                   report(set_aside: aside, limitations: ["All."]))

    expect(merged).to have_attributes(set_aside: [aside.last], limitations: ["All.", "For worker 1: Mine."])
  end

  it "is inconclusive if a process could not be judged, unless that one has only just started" do
    unsure, young = [8, 2].map { |captures| report(captures:, inconclusive: true) }

    expect([[report, unsure], [report, young], [young, young], [leaking("A", 1), unsure]].map { merge(*_1).verdict })
      .to eq(%i[inconclusive healthy inconclusive leaking])
    expect(merge(report, young).limitations).to eq(["There were too few captures to judge worker 1."])
  end
end
