# frozen_string_literal: true

require_relative "loader"
require_relative "prometheus"
require_relative "summary"
require_relative "text"

module HeapScope
  # What each endpoint allocates and where, summed over any number of requests. It does not change.
  class Traces
    autoload :Comparison, "#{__dir__}/comparison"
    autoload :Dashboard, "#{__dir__}/dashboard"
    autoload :Metrics, "#{__dir__}/metrics"
    autoload :Middleware, File.expand_path("../server/middleware", __dir__)
    autoload :SidekiqMiddleware, File.expand_path("../server/middleware", __dir__)
    EXPORTS = %i[folded speedscope pprof prometheus].freeze
    private_constant :EXPORTS, :Comparison

    # The sum of files, and of the JSON files in folders. A file counts whole if its requests overlap the range.
    def self.load(*files_or_dirs, since: nil, till: nil) = new(*Loader.new(files_or_dirs.flatten, since:, till:).load)

    # It takes the core's totals, so only `load` and `HeapScope.traces` can give a program one.
    def initialize(totals, notices = [], origins = Origins.new)
      @totals = totals
      @summary = Summary.new(totals, notices, span_lines: true)
      @overview = Summary.new(totals, notices)
      @origins = origins
    end

    # Those that bloat their process first, and then by their allocations in all.
    def endpoints = @summary.endpoints
    def [](name) = @summary[name]

    def save(path) = AtomicFile.write(path, @totals.dump)

    # One page to explore the traces in, which works offline. Returns `path`.
    def save_html(path) = AtomicFile.write(path, Page::TracesPage.new(@overview).to_s)

    # The advice, a table of the endpoints, and the spans and lines of the `top` largest. `endpoint` shows only one.
    def to_text(top: 3, endpoint: nil)
      top = Arguments.integer!(:top, top, min: 0)
      Text.new(@overview.of(endpoint), endpoint ? [@overview[endpoint]] : @overview.endpoints, top:).to_s
    end
    alias to_s to_text

    # A String for another tool to read. That of :pprof is binary.
    def export(format, endpoint: nil)
      format = Arguments.choice!(:format, format, EXPORTS)
      return Prometheus.render(sums(endpoint)) if format == :prometheus

      @totals.public_send(format, endpoint && @summary.known(endpoint))
    end

    # `{period:, notes:, rubies:, advice:, endpoints:, gc:}` as plain data, which the caller may change.
    def to_h(endpoint: nil) = NativeJson.parse(NativeJson.generate(@summary.of(endpoint)))

    # What changed since `earlier`, beyond the noise of their requests. Those that both have count on one side only.
    # With a `threshold`, such as 0.3 for 30%, it also has a verdict.
    def compare(earlier, threshold: nil)
      threshold &&= Arguments.number!(:threshold, threshold, min: 0).to_f
      both = @origins.shared_with(Arguments.instance!(:earlier, earlier, Traces).origins)
      Comparison.new(@totals.compare(earlier.totals, both, threshold), earlier.overview, @overview, threshold)
    ensure
      both&.clear
    end

    def inspect = "#<#{self.class} #{Format.plural(endpoints.size, "endpoint")}>"

    protected

    attr_reader :totals, :origins, :overview

    private

    def sums(endpoint)
      all = TraceStore::Counters.measure(@totals)
      endpoint ? all.slice(@summary.known(endpoint)) : all
    end
  end
end
