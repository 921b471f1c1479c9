# frozen_string_literal: true

require_relative "../store/gauge_board"
require_relative "../store/ledger"
require_relative "prometheus"
require_relative "read_only_app"

module HeapScope
  class Traces
    # A Rack app for Prometheus to scrape. It serves the counters and gauges of every process that writes to
    # `trace_dir`, so the answer is the same from each of them. Mount the class or an instance.
    class Metrics < ReadOnlyApp
      CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
      ALONE = "# These counters cover only the process that answered. Set trace_dir to cover all workers.\n"

      # The counters of this process, which each scrape advances by what has happened since the last.
      class Own
        def initialize
          @lock = Mutex.new
          @pid = nil
        end

        def read
          @lock.synchronize do
            restart unless @pid == Process.pid
            totals = Native::Totals.current
            batch = news(TraceStore::Counters.measure(totals))
            yield @books.each { |counters| counters.add(batch) }
          ensure
            totals&.clear
          end
        end

        private

        def restart
          @pid = Process.pid
          source = TraceStore::Counters.new_source
          @books = TraceStore::Counters::BOOKS.map { |book| TraceStore::Counters.new(book, source) }
          @seen = {}
        end

        def news(measured)
          before = @seen
          @seen = measured
          measured.to_h do |name, row|
            [name, row.to_h { |field, sum| [field, [sum - (before.dig(name, field) || 0), 0].max] }]
          end
        end
      end

      OWN = Own.new
      private_constant :CONTENT_TYPE, :ALONE, :Own, :OWN

      private

      # A failed scrape leaves a gap, where a part of the counters would look like a reset.
      def respond(_env)
        folder = HeapScope.config.trace_dir
        text = folder ? render(saved(folder)) : OWN.read { |books| ALONE + render(books) }
        [200, CONTENT_TYPE, text + Prometheus.gauges(gauges(folder))]
      rescue InvalidReportError, SystemCallError => e
        [503, TEXT, "The counters in trace_dir are unavailable: #{ErrorLine.cause(e)}\n"]
      end

      # The counters are served even where the gauges cannot be.
      def gauges(folder)
        Guard.run("Reading the memory gauges") do
          folder ? TraceStore::GaugeBoard.new(folder).read : [TraceStore::Gauges.current].compact
        end || []
      end

      def saved(folder) = TraceStore::Counters::BOOKS.map { |book| TraceStore::Ledger.new(folder, book).read }
      def render(books) = books.map { |counters| Prometheus.text(counters, source: counters.source) }.join
    end
  end
end
