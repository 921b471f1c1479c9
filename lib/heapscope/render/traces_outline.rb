# frozen_string_literal: true

require_relative "gc_outline"

module HeapScope
  # What traces say of all their endpoints: the advice, the notes and the ranking. The text and the page both show this.
  class TracesOutline
    UNSURE = "A mean with ? is unsure: it rests on too few traced requests."
    # RSS growth has a column once some endpoint has this much.
    NOTABLE_GROWTH = 4 << 20

    attr_reader :endpoints

    def initialize(summary, endpoints)
      @summary = summary
      @endpoints = endpoints
    end

    def advice = @summary[:advice].map { _1[:text] }
    def notes = [*@summary[:notes], *doubt]
    def gc = @summary[:gc]&.then { GcOutline.new(_1) }
    def requests = Format.plural(endpoints.sum(&:requests), "request")

    # "12 requests from 2025-01-01 10:00:00 to 10:05:00 UTC."
    def extent
      from, till = @summary[:period]&.map { |seconds| Time.at(seconds).utc.strftime("%F %T") }
      return "#{requests}." unless from

      "#{requests} #{from == till ? "at #{from}" : "from #{from} to #{till.delete_prefix(from[/\A\S+ /])}"} UTC."
    end

    # Each heading with a Figure for each endpoint of `shown`. A column with nothing to tell is left out.
    def columns(shown)
      rows = shown.map { figures(_1) }
      rows.each { _1.delete("Traced") } if shown.all? { _1.traced_requests == _1.requests }
      rows.first.to_h { |heading, _| [heading, rows.map { _1[heading] }] }.merge(size_columns(shown))
    end

    def legend(shown) = (UNSURE if shown.any? { unsure?(_1) })

    def left_out(shown)
      rest = Rest.row(endpoints.drop(shown.size).map(&:to_h), "more endpoint") or return
      "and #{rest[:name]}, with #{Format.percent(rest[:share], 1)} of allocations"
    end

    private

    def size_columns(shown)
      bytes = shown.map { _1.allocated_bytes&.fetch(:mean) }
      growth = shown.map { _1.rss_growth[:total] }
      sizes = { "Bytes" => (bytes if bytes.any?), "RSS growth" => (growth if growth.any?(NOTABLE_GROWTH..)) }.compact
      sizes.transform_values { |column| column.map { Figure.bytes(_1) } }
    end

    def figures(endpoint)
      objects, time, gc = endpoint.to_h.values_at(:allocations, :duration_ms, :gc_ms).map(&:to_h)
      counts = { "Requests" => endpoint.requests, "Traced" => endpoint.traced_requests, "Objects" => objects[:mean],
                 "p95" => objects[:p95], "Max" => objects[:max], "ms" => time[:mean], "p95 ms" => time[:p95],
                 "GC ms" => gc[:mean] }.transform_values { Figure.count(_1) }
      counts["Objects"] = Figure.new(objects[:mean], "#{counts["Objects"].text}#{"?" if unsure?(endpoint)}")
      { "Share" => Figure.new(endpoint.share, objects.any? ? Format.percent(endpoint.share, 1) : "-"), **counts }
    end

    # A sentence if some of the advice on objects is about an endpoint whose mean is unsure.
    def doubt
      named = @summary[:advice].filter_map { |piece| piece[:endpoint] unless piece[:kind] == "bloat" }
      names = endpoints.select { unsure?(_1) }.map(&:name) & named
      "The advice on #{names.join(" and ")} is unsure, because it rests on too few traced requests." if names.any?
    end

    def unsure?(endpoint) = endpoint.allocations && endpoint.unsure
  end
end
