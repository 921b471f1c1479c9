# frozen_string_literal: true

require_relative "traces/endpoint"
require_relative "traces/loader"
require_relative "traces/prometheus"

module HeapScope
  # What each endpoint allocates and where, summed over any number of requests. It does not change.
  class Traces
    autoload :Middleware, "#{__dir__}/traces/middleware"
    autoload :SidekiqMiddleware, "#{__dir__}/traces/sidekiq_middleware"
    autoload :RailsSpans, "#{__dir__}/traces/rails_spans"
    private_constant :RailsSpans

    def self.watch_rails = RailsSpans.install
    private_class_method :new, :watch_rails

    # The sum of files, and of the JSON files in folders. A file counts whole if its requests overlap the range.
    def self.load(*files_or_dirs, since: nil, till: nil) = new(*Loader.new(files_or_dirs.flatten, since:, till:).load)

    def initialize(totals, notices = [])
      @totals = totals
      @notices = notices
    end

    # Most allocations in all first.
    def endpoints = @endpoints ||= summary[:endpoints].map { |row| Endpoint.from(row) }.freeze

    def [](name) = endpoints.find { |endpoint| endpoint.name == name.to_s }

    def save(path) = AtomicFile.write(path, @totals.dump)

    def inspect = "#<#{self.class} #{Format.plural(endpoints.size, "endpoint")}>"

    private

    # `{period:, notes:, endpoints:}`, as the core's `Summary` has it.
    def summary = @summary ||= NativeJson.parse(@totals.summary).tap { |all| all[:notes] += notices }

    # Sentences about what the files lacked.
    attr_reader :notices
  end
end
