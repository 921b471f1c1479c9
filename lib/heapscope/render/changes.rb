# frozen_string_literal: true

module HeapScope
  # The words and rows of a comparison of traces, for the text and the page.
  class Changes
    HEADINGS = %w[Part Before After Change].freeze
    MAX_SPANS = 8
    MAX_NAMES = 5
    OTHERS = { unsure: "Too few traced requests to tell", added: "Only in the later traces",
               removed: "Only in the earlier traces" }.freeze

    def initialize(fields)
      @fields = fields
      @changed = fields[:changed]
    end

    def headline
      compared = Format.plural(@changed.size + @fields[:unchanged].size, "endpoint")
      return "#{Format.count(@changed.size)} of #{compared} changed. Figures are for one request." if @changed.any?
      return "Cannot tell: no endpoint has enough traced requests on both sides." if @fields[:unchanged].empty?

      "Unchanged: nothing in #{compared} differs beyond its noise."
    end

    # Each changed endpoint's name, with its Table.
    def tables = @changed.to_h { [_1[:name], Table.new(HEADINGS, rows(_1), numbers: HEADINGS.drop(1))] }

    def remarks
      OTHERS.filter_map do |key, words|
        names = @fields[key]
        more = " and #{Format.count(names.size - MAX_NAMES)} more" if names.size > MAX_NAMES
        "#{words}: #{Format.plain(names.first(MAX_NAMES).join(", "))}#{more}." if names.any?
      end
    end

    private

    def rows(endpoint)
      growth = endpoint[:rss_growth]&.then { |pair| [row("The most that a request raised RSS", pair, :bytes)] }
      [*growth, *amounts("The whole request", endpoint),
       *endpoint[:spans].first(MAX_SPANS).flat_map { |span| amounts(span_label(span), span) },
       *endpoint[:lines].flat_map { |line| amounts(line[:site], line) }]
    end

    def span_label(span)
      calls = span[:calls].values.map { |number| "×#{Format.count(number)}" }.uniq.join(" → ")
      [span[:name], *(calls unless calls == "×1"), *span[:within].last&.then { "in #{_1}" }].join("  ")
    end

    def amounts(label, part)
      [row(label, part[:allocations], :count), *part[:allocated_bytes]&.then { |pair| [row("", pair, :bytes)] }]
    end

    def row(label, pair, unit)
      before, after = pair.values_at(:before, :after)
      figures = [before, after].map { |figure| unit == :bytes ? Format.bytes(figure) : Format.plural(figure, "object") }
      change = before.zero? ? "new" : "#{Format.count((100.0 * (after - before) / before).round, signed: true)}%"
      [label, *figures, change]
    end
  end
end
