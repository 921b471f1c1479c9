# frozen_string_literal: true

require_relative "rises"

module HeapScope
  # The words and rows of a comparison of traces, for the text and the page.
  class Changes
    HEADINGS = %w[Part Before After Change].freeze
    MAX_SPANS = 8
    MAX_NAMES = 5
    OTHERS = { unsure: "Too few traced requests to tell", added: "Only in the later traces",
               removed: "Only in the earlier traces" }.freeze
    GC_REQUESTS = 1000
    GC_UNIT = "in 1,000 requests"

    # "+39%", from `{before:, after:}`.
    def self.percent(pair)
      before, after = pair.values_at(:before, :after)
      return after.zero? ? "0%" : "new" if before.zero?

      "#{Format.count((100.0 * (after - before) / before).round, signed: true)}%"
    end

    def initialize(fields)
      @fields = fields
      @changed = fields[:changed]
    end

    # With a threshold: the verdict, and then what rose by more.
    def verdict = @fields[:threshold] ? Rises.new(@fields).then { [_1.headline, *_1.lines] } : []

    def regression? = @fields[:verdict] == "failed"

    def headline
      compared = @changed.size + @fields[:unchanged].size
      return "Cannot tell: no endpoint has enough traced requests on both sides." if compared.zero?

      others = OTHERS.keys.sum { @fields[_1].size }
      [finding(Format.plural(compared, "endpoint")),
       ("#{Format.plural(others, "other endpoint")} could not be compared." if others.positive?),
       ("Figures are for one request." if @changed.any?)].compact.join(" ")
    end

    # The names of the endpoints that changed, the largest change first.
    def changed = @changed.map { _1[:name] }

    # Each endpoint of either side, with the words for how it fared.
    def results
      others = { unchanged: "Unchanged", **OTHERS }.flat_map { |key, words| @fields[key].product([words]) }
      changed.product(["Changed"]) + others
    end

    # Pairs of a title and a Table: for each changed endpoint, and for the GC if it ran.
    def tables = [*endpoint_tables, gc_table].compact
    def endpoint_tables = @changed.map { [_1[:name], table(rows(_1))] }
    def gc_table = collections.then { ["Collections #{GC_UNIT}", table(_1)] if _1.any? }

    def remarks
      OTHERS.filter_map do |key, words|
        names = @fields[key]
        more = " and #{Format.count(names.size - MAX_NAMES)} more" if names.size > MAX_NAMES
        "#{words}: #{Format.plain(names.first(MAX_NAMES).join(", "))}#{more}." if names.any?
      end
    end

    private

    def finding(compared)
      return "#{Format.count(@changed.size)} of #{compared} changed." if @changed.any?
      return "The GC's counts changed, though no endpoint's allocations did." if @fields[:gc].any? { _1[:changed] }

      "Unchanged: nothing in #{compared} differs beyond its noise."
    end

    def table(rows) = Table.new(HEADINGS, rows, numbers: HEADINGS.drop(1))

    def rows(endpoint)
      growth = endpoint[:rss_growth]&.then { |pair| [row("The most that a request raised RSS", pair, :bytes)] }
      [*growth, *amounts("The whole request", endpoint),
       *endpoint[:spans].first(MAX_SPANS).flat_map { |span| amounts(span_label(span), span) },
       *endpoint[:lines].flat_map { |line| amounts(line[:site], line) }]
    end

    def collections
      @fields[:gc].select { (_1[:before] + _1[:after]).positive? }.map do |change|
        ["#{change[:kind].capitalize}#{", within the noise" unless change[:changed]}",
         *change.values_at(:before, :after).map { Format.count(_1 * GC_REQUESTS) }, Changes.percent(change)]
      end
    end

    def span_label(span)
      calls = span[:calls].values.map { |number| "×#{Format.count(number)}" }.uniq.join(" → ")
      [span[:name], *(calls unless calls == "×1"), *span[:within].last&.then { "in #{_1}" }].join("  ")
    end

    def amounts(label, part)
      [row(label, part[:allocations], :count), *part[:allocated_bytes]&.then { |pair| [row("", pair, :bytes)] }]
    end

    def row(label, pair, unit)
      figures = pair.values_at(:before, :after).map { unit == :bytes ? Format.bytes(_1) : Format.plural(_1, "object") }
      [label, *figures, Changes.percent(pair)]
    end
  end
end
