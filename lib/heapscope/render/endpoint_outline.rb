# frozen_string_literal: true

module HeapScope
  # What traces say of one endpoint: its spans and its largest lines. The text and the page both show this.
  class EndpointOutline
    COLUMNS = { allocations: "Objects", self_allocations: "Own", allocated_bytes: "Bytes", duration_ms: "ms" }.freeze
    SUMS = %i[allocations allocated_bytes duration_ms].freeze
    FILES = 3

    def initialize(endpoint)
      @endpoint = endpoint
      @root = endpoint.root
    end

    # The heading of each field of a span that was measured.
    def columns = @root.allocated_bytes ? COLUMNS : COLUMNS.except(:allocated_bytes)
    def figure(row, field) = field == :allocated_bytes ? Figure.bytes(row[field]) : Figure.count(row[field])

    # Each span's fields and its `depth`. Those that the block does not find notable are summed, with no `children`.
    def spans(&)
      return [time_row("(no request was traced)", @endpoint.duration_ms)] if @root.calls.zero?

      tree(@root, 0, &).tap { |rows| rows.first[:name] = "(whole request)" }
    end

    def gc
      stats = @endpoint.gc_ms
      p95, max = stats.values_at(:p95, :max).map { Format.count(_1) } if stats&.fetch(:max)&.positive?
      time_row("GC, within the times above#{" (p95 #{p95} ms, max #{max} ms)" if max}", stats)
    end

    def first_requests
      first = @endpoint.first_requests or return

      "Left out: #{Format.plural(first[:requests], "first request")}, which loaded code and filled caches, " \
        "with a mean of #{Format.plural(first[:allocations].round, "object")}."
    end

    def sites = sampled("Lines that allocate", @endpoint.sites)
    def app_lines = sampled("Your lines, with the library code that they call", @endpoint.app_lines)
    def byte_lines = sampled("Your lines by bytes, garbage included", @endpoint.byte_sites, :bytes, :allocated_bytes)

    # Where many small lines share the allocations, their files still say where to look.
    def files
      return if @endpoint.app_lines.size <= Format::LINES

      sums = Hash.new(0)
      @endpoint.app_lines.each { |line| sums[line[:site].sub(/:\d+\z/, "")] += line[:allocations] }
      rows = sums.max_by(FILES, &:last).map { |site, allocations| { site:, allocations: } }
      Shares.new("The same by file", rows, :allocations, whole: @root.allocations)
    end

    private

    def sampled(title, rows, key = :allocations, whole = key)
      Shares.new("#{title} (estimated from samples)", rows, key, whole: @root[whole])
    end

    def time_row(name, stats) = { name:, depth: 0, duration_ms: stats&.fetch(:mean) }

    def tree(span, depth, &notable)
      shown, small = span.children.partition(&notable)
      [{ **span.to_h, depth: }, *shown.flat_map { tree(_1, depth + 1, &notable) }, *folded(small, depth + 1)]
    end

    def folded(spans, depth)
      return spans.map { { **_1.to_h, depth: } } if size(spans) <= 1

      sums = [:calls, *SUMS].to_h { |field| [field, (spans.sum(&field) if @root[field])] }
      [{ name: "(#{Format.plural(size(spans), "smaller span")})", depth:, **sums }]
    end

    def size(spans) = spans.sum { |span| 1 + size(span.children) }
  end
end
