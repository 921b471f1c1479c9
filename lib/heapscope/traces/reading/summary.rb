# frozen_string_literal: true

require_relative "../../results/gc_causes"
require_relative "endpoint"

module HeapScope
  class Traces
    # The core's summary of some totals, with why the GC ran. It is made when it is first needed.
    class Summary
      # `notices` are sentences about what the files lacked. The text and the page need no `span_lines`.
      def initialize(totals, notices, span_lines: false)
        @totals = totals
        @notices = notices
        @span_lines = span_lines
      end

      def endpoints = @endpoints ||= to_h[:endpoints].map { |row| Endpoint.from(row) }.freeze

      # The core takes a name's bytes for UTF-8.
      def [](name)
        wanted = String.new(name.to_s, encoding: Encoding::UTF_8).scrub
        endpoints.find { |endpoint| endpoint.name == wanted }
      end

      def known(name) = self[name]&.name || Arguments.reject!(:endpoint, "the name of a recorded endpoint", name)

      def to_h
        @to_h ||= with_gc((@span_lines ? @totals.summary : @totals.overview).tap { |all| all[:notes] += @notices })
      end

      # Shares stay those of the whole, and so does the advice that is about no one endpoint.
      def of(endpoint)
        return to_h unless endpoint

        name = known(endpoint)
        with_gc(to_h.merge(advice: to_h[:advice].select { |advice| [name, nil].include?(advice[:endpoint]) },
                           endpoints: to_h[:endpoints].select { |row| row[:name] == name }))
      end

      private

      def with_gc(fields) = fields.merge(gc: GcCauses.summarize(*fields.values_at(:endpoints, :rubies)))
    end
    private_constant :Summary
  end
end
