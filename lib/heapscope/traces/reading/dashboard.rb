# frozen_string_literal: true

require_relative "kept_sum"
require_relative "read_only_app"

module HeapScope
  class Traces
    # A Rack app that serves the page of `save_html`, for the last `?hours=` of `trace_dir`. It has no login of its own.
    class Dashboard < ReadOnlyApp
      HOURS = 24
      SUMS = [KeptSum.new, KeptSum.new].freeze
      private_constant :HOURS, :SUMS

      private

      def respond(env)
        hours = env["QUERY_STRING"].to_s.b[/(?:\A|&)hours=([^&]*)/, 1] || HOURS.to_s
        return [400, TEXT, "hours must be a whole number from 1 to 9999.\n"] unless hours.match?(/\A[1-9]\d{0,3}\z/)

        [200, "text/html; charset=utf-8", Page::TracesPage.new(summary(Time.now - (hours.to_i * 3600))).to_s]
      rescue InvalidReportError, SystemCallError => e
        HeapScope.config.log(:error, "The dashboard could not read trace_dir: #{e.message}")
        [503, TEXT, "The traces in trace_dir could not be read. The log says why.\n"]
      end

      def summary(since)
        folder = HeapScope.config.trace_dir
        if folder && Dir.glob("*.json", base: folder).any?
          return Summary.new(*Loader.new([folder], since:, till: nil, sums: SUMS).load.first(2))
        end

        why = folder ? "Nothing has been written to trace_dir yet." : "Set trace_dir to cover all workers."
        Summary.new(Native::Totals.current, ["This shows only the process that answered. #{why}"])
      end
    end
  end
end
