# frozen_string_literal: true

module HeapScope
  # The finding codes. The core declares them, beside the detectors that raise them.
  module Diagnostics
    CODES = Native.codes.to_h do |code|
      [code[:id], code.merge(default_severity: code[:default_severity].to_sym).freeze]
    end.freeze
  end

  # The finding codes, for people.
  module Catalog
    class << self
      # `{id, name, title, default_severity, priority, explanation}` for each code.
      def codes = Diagnostics::CODES.values

      # The row for a code or its name, or nil.
      def lookup(code)
        Diagnostics::CODES[normalize_code(code)] || codes.find { |row| row[:name].casecmp?(Format.utf8(code.to_s)) }
      end

      def explain(code)
        row = lookup(code) || Arguments.reject!(:code, "one of #{codes.first[:id]} to #{codes.last[:id]}", code)
        <<~TEXT
          #{row[:id]} #{row[:name]}
          #{row[:title]} (#{row[:default_severity]} by default)

          #{row[:explanation]}
        TEXT
      end

      def to_text
        rows = codes.map { |row| row.values_at(:id, :name, :default_severity, :title) }
        Table.new(%w[CODE NAME SEVERITY TITLE], rows).render(:ascii)
      end

      # "2", 2 and "hs2" are all "HS002".
      def normalize_code(code)
        text = Format.utf8(code.to_s).strip.upcase
        number = text[/\A(?:HS)?-?(\d+)\z/, 1]
        number ? format("HS%03d", number.to_i) : text
      end
    end
  end
end
