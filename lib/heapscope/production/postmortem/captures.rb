# frozen_string_literal: true

module HeapScope
  module Records
    # The captures of one Record that can be read.
    class Captures
      include HeapFriend

      # They are added to `series`. The block is told of each that is skipped.
      def initialize(record, series, &skip)
        @record = record
        @series = series
        paths = record.captures.values
        @origins = paths.filter_map { |path| origin_of(path, paths.one?, &skip) }
      end

      def size = @origins.size
      def times = @origins.filter_map { |origin| origin[:captured_at] }

      # The core's figures at the newest.
      def memory = @origins.last&.dig(:usage, :memory)

      # `work` is the core's measure of what was done by each. Nil for fewer than two.
      def report(work) = (@series.report({}, [], work:, patterns_go: "--ignore '…'") if size > 1)

      # What stands in for a timeline that is lost. Nil without a capture.
      def as_timeline
        return unless (start = times.first)

        process = { version: 1, host: File.basename(@record.path), pid: @origins.first[:pid].to_i, started_at: start }
        ticks = @origins.map do |origin|
          rss = origin.dig(:usage, :memory, :rss_bytes).to_i
          { tick: { age: [origin[:captured_at].to_f - start, 0].max, rss:, high: rss, requests: 0 } }
        end
        [{ heapscope_timeline: process }, *ticks].map { |line| NativeJson.generate(line) }.join("\n")
      end

      private

      # A living process may have thinned it away meanwhile. One that is alone shows no growth, so it needs no paths.
      def origin_of(path, is_alone)
        is_alone ? Heap.load(path).native.origin : @series.read(path, File.basename(path)).origins.last
      rescue InvalidReportError => e
        yield e.message if File.exist?(path)
        nil
      end
    end
  end
end
