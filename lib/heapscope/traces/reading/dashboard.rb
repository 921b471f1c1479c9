# frozen_string_literal: true

require_relative "kept_sum"
require_relative "read_only_app"

module HeapScope
  class Traces
    # A Rack app that serves the page of `save_html`, for the last `?hours=` of `trace_dir`. It has no login of its own.
    class Dashboard < ReadOnlyApp
      HOURS = 24
      KEPT = { sums: [KeptSum.new, KeptSum.new].freeze, listing: TraceStore::Listing.new }.freeze
      private_constant :HOURS, :KEPT

      private

      def respond(env)
        hours = env["QUERY_STRING"].to_s.b[/(?:\A|&)hours=([^&]*)/, 1] || HOURS.to_s
        return [400, TEXT, "hours must be a whole number from 1 to 9999.\n"] unless hours.match?(/\A[1-9]\d{0,3}\z/)

        [200, "text/html; charset=utf-8", page(Time.now - (hours.to_i * 3600))]
      rescue InvalidReportError, SystemCallError => e
        HeapScope.config.log(:error, "The dashboard could not read trace_dir: #{e.message}")
        [503, TEXT, "The traces in trace_dir could not be read. The log says why.\n"]
      end

      # Ruby's GC does not see the size of the totals.
      def page(since)
        totals, notices = read(since)
        Page::TracesPage.new(Summary.new(totals, notices)).to_s
      ensure
        totals&.clear
      end

      def read(since)
        folder = HeapScope.config.trace_dir
        return Loader.new([folder], since:, till: nil, **KEPT).load if folder && Dir.glob("*.json", base: folder).any?

        why = folder ? "Nothing has been written to trace_dir yet." : "Set trace_dir to cover all workers."
        [Native::Totals.current, ["This shows only the process that answered. #{why}"]]
      end
    end
  end
end
