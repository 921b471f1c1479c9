# frozen_string_literal: true

require_relative "../store/counters"

module HeapScope
  class Traces
    # Prometheus's text format, version 0.0.4.
    module Prometheus
      OBJECTS = {
        requests: ["heapscope_requests_total", "Requests that ended."],
        traced_requests: ["heapscope_traced_requests_total", "Requests whose allocations were counted."],
        allocations: ["heapscope_allocations_total", "Objects that all requests allocated, estimated from the traced."],
        traced_allocations: ["heapscope_traced_allocations_total", "Objects that the traced requests allocated."],
        seconds: ["heapscope_request_seconds_total", "Time that requests took."],
        gc_seconds: ["heapscope_gc_seconds_total", "Time that the GC ran during requests."]
      }.freeze
      BYTES = {
        bytes: ["heapscope_allocated_bytes_total", "Bytes that all requests allocated, estimated from the traced."],
        rss_growth: ["heapscope_rss_growth_bytes_total", "Bytes by which requests raised their process's RSS."]
      }.freeze
      METRICS = { TraceStore::Counters::OBJECTS => OBJECTS, TraceStore::Counters::BYTES => BYTES }.freeze
      COLLECTIONS = ["heapscope_gc_runs_total", "Collections that requests started, by kind and trigger."].freeze
      RSS = ["heapscope_rss_bytes", "A process's resident memory."].freeze
      PARTS = ["heapscope_rss_part_bytes", "The parts of a process's resident memory, which sum to it."].freeze
      ESCAPES = { "\\" => "\\\\", '"' => '\\"', "\n" => "\\n" }.freeze

      class << self
        # `measured` is what Counters.measure gives.
        def render(measured) = TraceStore::Counters::BOOKS.map { text(TraceStore::Counters.new(_1).add(measured)) }.join

        # `labels` go on every sample.
        def text(counters, **labels)
          book = counters.book
          return collections(counters, labels) if book == TraceStore::Counters::COLLECTIONS

          METRICS.fetch(book).map do |field, (metric, help)|
            samples = counters.rows.filter_map do |endpoint, row|
              # Where nothing was counted the number is unknown, which 0 would hide.
              next if field == book.estimate && row[book.counted].zero?

              "#{metric}{#{pairs(endpoint:, **labels)}} #{row[field].round(6)}\n"
            end
            family(metric, help, "counter", samples)
          end.join
        end

        # `processes` has the Gauges of each.
        def gauges(processes)
          totals = processes.map { |one| "#{RSS.first}{#{owner(one)}} #{one.rss_bytes}\n" }
          parts = processes.flat_map do |one|
            one.parts.map { |part, bytes| "#{PARTS.first}{#{owner(one, part: part.name)}} #{bytes}\n" }
          end
          family(*RSS, "gauge", totals) + family(*PARTS, "gauge", parts)
        end

        private

        # Only the causes that some request has had get a series, but each endpoint gets all of those. So the first
        # collection of an endpoint is a rise from 0, which `rate` sees.
        def collections(counters, labels)
          causes = counters.book.exact.select { |cause| counters.rows.any? { |_, row| row[cause].positive? } }
          samples = counters.rows.to_a.product(causes).map do |(endpoint, row), cause|
            "#{COLLECTIONS.first}{#{pairs(endpoint:, **GcCauses.labels(cause), **labels)}} #{row[cause]}\n"
          end
          family(*COLLECTIONS, "counter", samples)
        end

        def family(metric, help, type, samples) = "# HELP #{metric} #{help}\n# TYPE #{metric} #{type}\n#{samples.join}"
        def owner(gauges, **more) = pairs(host: gauges.host, pid: gauges.pid.to_s, process: gauges.process, **more)
        def pairs(labels) = labels.map { |name, value| %(#{name}="#{value.gsub(/[\\"\n]/, ESCAPES)}") }.join(",")
      end
    end
    private_constant :Prometheus
  end
end
