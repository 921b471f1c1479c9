# frozen_string_literal: true

require_relative "../store/file_sum"
require_relative "../store/listing"
require_relative "origins"

module HeapScope
  class Traces
    # Sums files of traces. It takes no lock on them and writes nothing. A merge writes its hour before it
    # removes any window, so a pass is whole if no file went and no hour came while it ran. Otherwise it starts again.
    class Loader
      MAX_PASSES = 20
      MAX_WARNINGS = 10

      # `sums` add up the hours and the windows that heapscope wrote.
      def initialize(paths, since:, till:, sums: [TraceStore::FileSum] * 2, listing: TraceStore::Listing.new)
        raise ArgumentError, "load needs at least one file or folder" if paths.empty?

        @paths = paths.map { |path| Arguments.path!(:path, path) }
        @sums = sums
        @listing = listing
        @since = seconds(:since, since) || -Float::INFINITY
        @till = seconds(:till, till) || Float::INFINITY
        raise ArgumentError, "since (#{clock(@since)}) is after till (#{clock(@till)})" if @since > @till
      end

      # The totals, sentences about what they lack, and their files.
      def load
        MAX_PASSES.times do
          files = list
          sum(files)
          return finish(files) if settled?(files, list)
        end
        raise InvalidReportError, "#{places}: the files changed during each of #{MAX_PASSES} readings; try again"
      end

      private

      def seconds(name, value)
        return if value.nil?

        time = (value in String) ? Timestamp.parse(value) : value
        return time.to_f if time.is_a?(Time) || ((time in Integer | Float) && time.finite?)

        Arguments.reject!(name, "a Time, a Unix time, or text such as 2026-01-31T09:00:00Z", value)
      end

      def list = @paths.flat_map { |path| files_at(path) }

      def files_at(path)
        return [TraceStore::TraceFile.new(path)] unless File.stat(path).directory?

        @listing.of(path).select { |file| file.own? || File.file?(file.path) }
      rescue SystemCallError => e
        raise InvalidReportError, "#{Format.plain(path)}: cannot be read (#{ErrorLine.cause(e)})"
      end

      def settled?(before, after)
        (before.map(&:path) - after.map(&:path)).empty? &&
          (after.select(&:merged?).map(&:path) - before.map(&:path)).empty?
      end

      # Hours come first, because they say which windows to leave out.
      def sum(files)
        @totals&.clear
        @totals = Native::Totals.new
        @origins = Origins.new
        @counted = {}
        @problems = []
        files.reject { _1.before?(@since) }.partition(&:merged?).zip(@sums) do |some, sum|
          own, others = some.partition(&:own?)
          add_all(own.map { [_1.name, _1] }, sum)
          add_all(others.map { [identity(_1), _1] }.select { |key, _| File.absolute_path?(key) }, TraceStore::FileSum)
          some.each { add(_1) unless counted?(_1) }
        end
      end

      def counted?(file) = file.own? && @counted.key?(file.name)

      # Each file comes after its identity.
      def add_all(files, sum)
        keys = files.reject { |key, _| @counted.key?(key) }.uniq(&:first).to_h(&:reverse)
        sum.add(keys.keys, @since, @till, @totals).each do |file, read|
          [keys[file], *read[:replaces]].each { |name| @counted[name] = true }
          @origins.add(file, read[:replaces]) if read[:ended_at]
        end
      end

      # For a pipe, a link to an own file, one that an editor has saved, and for the cause if one cannot be read.
      def add(file)
        key = identity(file)
        return if @counted.key?(key)

        file.read do |totals, replaced|
          [key, *replaced].each { |name| @counted[name] = true }
          from, till = totals.period
          next unless from && till >= @since && from <= @till

          @totals.merge!(totals)
          @origins.add(file, replaced)
        end
      rescue InvalidReportError => e
        @problems << "#{Format.plain(file.path)}: #{e.message}"
      end

      # An own name is unique, so it also tells a copy.
      def identity(file)
        name = File.realpath(file.path.b)
        TraceStore::TraceFile.new(name).then { |real| real.own? ? real.name : name }
      rescue SystemCallError
        file.path # Reading it gives the cause, unless it is a pipe, which has no real path.
      end

      def finish(files)
        raise InvalidReportError, "#{places}: there are no files of traces; servers write to trace_dir" if files.empty?

        @problems.uniq!
        if @counted.empty? && files.none? { |file| file.before?(@since) }
          raise InvalidReportError, "no traces could be read: #{shown_problems.join("; ")}"
        end

        shown_problems.each { |problem| HeapScope.config.log(:warn, "skipped #{problem}") }
        [@totals, [skipped_notice, range_notice].compact.freeze, @origins]
      end

      def shown_problems
        rest = @problems.size - MAX_WARNINGS
        [*@problems.first(MAX_WARNINGS), *(Format.plural(rest, "more file") if rest.positive?)]
      end

      def skipped_notice
        "Skipped #{Format.plural(@problems.size, "file")} that could not be read." if @problems.any?
      end

      def range_notice
        from, till = @totals.period
        return "No requests were recorded#{range}." unless from
        return unless from < @since || till > @till

        "A file counts whole, so this includes some requests from outside the range#{range}."
      end

      def range
        { from: @since, till: @till }.filter_map { |word, time| " #{word} #{clock(time)}" if time.finite? }.join
      end

      def clock(seconds) = Time.at(seconds).utc.strftime("%F %T UTC")
      def places = Format.plain(@paths.first(MAX_WARNINGS).map { |path| Format.utf8(path) }.join(", "))
    end
    private_constant :Loader
  end
end
