# frozen_string_literal: true

require "stringio"

RSpec.describe "A report as text" do
  include ValueBuilders

  def text(**attributes) = HeapScope::Report.new(**attributes).to_s

  let(:run) { { kind: "retention_test", cycles: 8 } }

  it "gives one entry for a holder, headed by its first finding at the highest severity" do
    holder = build_holder(heaviest_path: "Audit.@log[*].@body", other_paths: ["Audit::INDEX"])
    lead = build_finding("HS005", :medium, holder:, facts: ["10 → 80 entries", "No bound seen."], derived: ["+2 KB"],
                                           hypothesis: "Never removed.", suggestions: ["Clear it."])
    expect(text(metadata: run, findings: [lead, build_finding("HS001", :high, holder:)])).to eq(<<~TEXT)
      1 leak found in 8 cycles

      Audit.@log  (Hash)                                       HIGH  HS005 callback accumulation
        Observed    10 → 80 entries  ▁▂▃▄▅▆▇█
                    No bound seen.
        Derived     +2 KB
        Contains    String 75%, Hash 25%
        Through     Audit.@log[*].@body
        Also        Audit::INDEX
        Allocated   app/audit.rb:9   60% of the bytes
                    app/user.rb:135  40%, in set.rb:4
        Related     HS001 persistent class growth
        Hypothesis  Never removed.
        Next        Clear it.
    TEXT
  end

  it "says little about a healthy run" do
    set_aside = %w[A B C D].map { build_holder(path: _1, reason: "Bounded.") }
    expect(text(metadata: run.merge(warmup: 1), summary: { objects_checked: 465_000, paths_checked: 48_000 },
                set_aside:))
      .to eq(<<~TEXT)
        No leak found in 8 cycles (after 1 to warm up)
          Checked     465,000 objects on 48,000 paths
          Set aside   A, B, C, and 1 more
      TEXT
  end

  it "says why a run could not tell" do
    expect(text(metadata: { cycles: 1 }, inconclusive: true, limitations: ["One cycle shows no trend."]))
      .to eq("Inconclusive: could not rule out a leak in 1 cycle\n  Limits      One cycle shows no trend.\n")
  end

  it "shows what one run retained, and what grew once" do
    holder = build_holder
    expect(text(metadata: { kind: "measure" }, diff: build_full_report.diff,
                findings: [build_finding("HS004", :low, holder:)])).to eq(<<~TEXT)
                  One run kept 320 B, with no finding of note
                    Retained    8 objects of 10 allocated; heap +320 B; RSS 0 B
                    Grew        Order +8 (+320 B)
                    Grew once   Audit.@log  +2 KB and +20 objects
                TEXT
  end

  it "puts holders before other findings, and notes last" do
    findings = [build_finding("HS010", :high), build_finding("HS009", :low), *build_full_report.findings]
    expect(text(findings:, set_aside: build_full_report.set_aside))
      .to match(/\A1 leak and 1 other finding found.*Audit.*HS010.*Note +HS009.*Jobs.@queue  The test adapter/m)
  end

  it "rewords the labels and limitations of a 0.7 report" do
    expect(HeapScope::Report.load(value_fixture("report-0.7")).to_text)
      .to start_with("1 finding in 3 cycles")
      .and include("Observed    Order went from 1 to 301.", "Grew        Order  +300",
                   "Closure detection disabled.", "Dominators unavailable (NoMethodError).")
  end

  it "lets no name control the terminal or forge a line" do
    name = "X\e[2J\nNo leak found\xFF"
    holder = build_holder(path: name, class_name: name, other_paths: [name.b], top_classes: [{ name:, count: 1 }],
                          allocation_sites: [{ site: name, count: 1, allocated_in: "#{name}2" }])
    output = text(findings: [build_finding(name, holder:, facts: [name], hypothesis: name)], limitations: [name])
    expect(output.scan('X\e[2J\nNo leak found\xFF').size).to eq(10)
    expect(output).not_to match(/\e|^No leak/)
  end

  it "prints to the stream that it is given" do
    HeapScope::Report.new.print(io = StringIO.new)
    expect(io.string).to eq("No leak found\n")
  end
end
