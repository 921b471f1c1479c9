# frozen_string_literal: true

# Each seed makes a report of another mix of parts, with each optional one there or not.
RSpec.describe "any report" do
  include ReportBuilders

  let(:ci) { HeapScope.const_get(:CI) }
  let(:kinds) do
    [{}, { kind: "measure" }, { phases: 2 }, { kind: "retention_test", cycles: 8, warmup: 2 },
     { kind: "leaks", captures: 5 }, { kind: "postmortem", captures: 9, processes: 2 }, { kind: "suite", examples: 7 }]
  end

  def pick(list) = list.sample(random: @random)
  def some(hash) = hash.select { pick([true, false]) }
  def few(&) = Array.new(pick([0, 0, 1, 2, 12]), &)

  def holder(path)
    odd = { series: pick([[], [0], [5, 5, 5]]), bytes_per_cycle: 0, native_bytes_per_cycle: 9.5, entry_site: "a.rb:1",
            sources: [{ name: "Job", bytes: 1 }], reason: "It stopped.", bound: { site: "a.rb:2", **some(limit: 9) },
            other_paths: ["B"], sample_keys: ["k"], allocation_sites: [{ site: "(eval)", count: 0 }] }
    HeapScope::Holder.new(**some(build_holder.to_h), **some(odd), path:, fingerprint: path)
  end

  def native(index)
    parts = some(library: "libz", site: "z.rb:3", allocated_in: "inflate", series: [1, 2, 3])
    HeapScope.const_get(:NativeLeak).new(fingerprint: "n#{index}", bytes_per_cycle: 5000, **parts)
  end

  def finding(holders)
    build_finding(pick([*HeapScope::Diagnostics::CODES.keys, "X1"]), pick(%i[high medium low]),
                  **some(holder: pick(holders), subject: pick(["libz", "Native memory"]), facts: ["It grew."],
                         derived: ["Much."], hypothesis: "It is kept.", suggestions: ["Clear it."]))
  end

  def suite
    kept = { name: "a_spec.rb", examples: pick([0, 3]), objects: 1, bytes: pick([-5, 5]) }
    { objects: { before: 1, after: 2 }, bytes: { before: 9, after: 1 }, code_bytes: 0, files: [kept], framework: kept }
  end

  def report(seed)
    @random = Random.new(seed)
    holders = few { holder("LOG#{_1}") }
    full = build_full_report
    rest = %i[diff suspects limitations capped budget_result thread_locals].to_h { [_1, full.public_send(_1)] }
    HeapScope::Report.new(holders:, findings: few { finding(holders) }, native_leaks: few { native(_1) },
                          set_aside: few { holder("CACHE#{_1}") }, metadata: pick(kinds), **some(rest),
                          summary: some(suite:, smallest_leak: "1 KB", gain_cycles: [2, 8], paths_checked: 3),
                          inconclusive: pick([true, false]))
  end

  it "has the same answer in every format, also after it was saved" do
    stub_const("ENV", ENV.to_h.merge("GITHUB_ACTIONS" => "true"))
    150.times do |seed|
      made = report(seed)
      saved = HeapScope::Report.load(scratch_file("r.json", made.to_json))
      text = made.to_text
      errors = ci.annotations(saved).grep(/\A::error/).size

      expect(saved.to_text).to eq(text), "seed #{seed}"
      expect([saved.to_markdown, HeapScope::Report::HTML.render(saved)]).to all(include(text.lines.first.chomp))
      expect(ci.junit(saved)).to include(%(failures="#{errors}"), *saved.holders.map { %(name="#{_1.path}") })
      expect(errors.positive?).to eq(saved.verdict == :leaking), "seed #{seed}"
      expect([saved.table, saved.findings_table, saved.scorecard.to_text]).to all(match(/\w/))
    end
  end
end
