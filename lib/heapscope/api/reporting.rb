# frozen_string_literal: true

# The module functions that summarise, explain and keep reports.
module HeapScope
  class << self
    def probe(**options, &block) = Probe.run(**options, &block)
    def session(name, root: Dir.pwd) = Session.open(name, root:)
    def scorecard(report, title: "HeapScope") = Scorecard.from_report(report, title:)
    def next_steps(report, limit: 8) = Suggest.next_steps(report, limit:)
    def suggest_ignores(report) = Suggest.ignore_patterns(report)
    def pack(report, dir, label: "heapscope-report") = Pack.export(report, dir, label:)
    def flamegraph(snapshot, unit: :count) = Flamegraph.from_snapshot(snapshot, unit:)
    def codes = Catalog.codes

    def about
      <<~TEXT
        HeapScope #{VERSION}
        Finds what keeps a Ruby process's memory, and which code allocates it.
        It runs inside the process, uses no network and records no object's value.
      TEXT
    end
  end

  # The method of a Diff that needs a room after its own.
  class Diff
    def to_table(format: :ascii, limit: 15) = Tables.class_growth(self, format:, limit:)
  end
end
