# frozen_string_literal: true

require_relative "traces/endpoint"

module HeapScope
  # What each endpoint allocates and where, summed over any number of requests. It does not change.
  class Traces
    private_class_method :new

    def initialize(totals)
      @totals = totals
    end

    # Most allocations in all first.
    def endpoints = @endpoints ||= summary[:endpoints].map { |row| Endpoint.from(row) }.freeze

    def [](name) = endpoints.find { |endpoint| endpoint.name == name.to_s }

    def save(path) = AtomicFile.write(path, @totals.dump)

    def inspect = "#<#{self.class} #{Format.plural(endpoints.size, "endpoint")}>"

    private

    # `{period:, notes:, endpoints:}`, as the core's `Summary` has it.
    def summary = @summary ||= NativeJson.parse(@totals.summary)
  end
end
