# frozen_string_literal: true

module HeapScope
  # The rows that a Traces gives.
  class Traces
    # Gives rows of sites String keys for their classes and app lines, largest first.
    module Sites
      def self.from(rows)
        rows.map do |row|
          row.transform_values { |parts| parts.is_a?(Hash) ? largest_first(parts).transform_keys(&:name) : parts }
        end
      end

      def self.largest_first(parts) = parts.size > 1 ? parts.sort_by { -_2 }.to_h : parts
      private_class_method :largest_first
    end

    # A part of a request, with means for each request. `sites` are the lines of its own allocations. The counts are
    # nil where no request could be counted.
    Span = Struct.new(:name, :calls, :allocations, :self_allocations, :duration_ms, :sites, :children,
                      :allocated_bytes, :self_bytes, :byte_sites, keyword_init: true) do
      def self.from(row)
        new(**row, sites: Sites.from(row[:sites]), children: row[:children].map { |child| from(child) }).freeze
      end
    end

    # `allocations`, `allocated_bytes`, `duration_ms` and `gc_ms` are `{mean, p50, p95, max}`. `root` is the whole
    # request as a span.
    Endpoint = Struct.new(:name, :requests, :traced_requests, :total_allocations, :share, :allocations, :duration_ms,
                          :gc_ms, :root, :sites, :app_lines, :allocated_bytes, :rss_growth, :byte_sites, :unsure,
                          :first_requests, :collections, keyword_init: true) do
      def self.from(row)
        lines = row.slice(:sites, :app_lines).transform_values { |rows| Sites.from(rows) }
        new(**row, **lines, root: Span.from(row[:root])).freeze
      end

      # The spans directly inside the request.
      def spans = root.children
    end

    private_constant :Sites, :Span, :Endpoint
  end
end
