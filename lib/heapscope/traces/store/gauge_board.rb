# frozen_string_literal: true

require_relative "gauges"
require_relative "housekeeper"

module HeapScope
  module TraceStore
    # The gauges of the processes that share a folder, in a file for each. The files have a hidden folder of their own,
    # which no reader of traces enters, and which a scrape can list however many windows there are.
    class GaugeBoard
      FOLDER = ".heapscope-gauges"
      VERSION = 1
      NAME = /\A(\h{16})-([1-9]\d{0,8})\.json\z/
      PART = /\A[a-z_]{1,40}\z/
      MAX_BYTES = 4096
      # Longer than the gauges of the longest window last.
      REMOVE_AFTER = 4 * 3600

      def initialize(folder)
        @folder = File.join(folder, FOLDER)
        @space = Gauges.space
      end

      # Returns the file. Only a process in the same space sees that this one is dead, so they last `seconds` at most.
      def post(gauges, seconds)
        text = NativeJson.generate(version: VERSION, expires_at: Time.now.to_i + seconds.ceil, **gauges.to_h)
        AtomicFile.write(path("#{gauges.process}.json"), text)
      end

      # Those of the living. A file that cannot be used is left out, so that it does not hide the others.
      def read = names.grep(NAME).reject { |name| dead?(name) }.sort.filter_map { |name| parse(name) }

      def sweep
        names.each do |name|
          next unless name.match?(NAME) || name.match?(Housekeeper::TEMPORARY)

          File.unlink(path(name)) if dead?(name) || Time.now - File.mtime(path(name)) > REMOVE_AFTER
        rescue Errno::ENOENT
          next # Another process has just removed it.
        end
      end

      private

      def path(name) = File.join(@folder, name)

      def names
        Dir.children(@folder).select(&:ascii_only?)
      rescue Errno::ENOENT
        [] # Nothing has been posted yet.
      end

      def dead?(name)
        space, pid = NAME.match(name)&.captures
        Process.kill(0, pid.to_i) if space == @space
        false
      rescue Errno::ESRCH, Errno::EPERM => e
        e.is_a?(Errno::ESRCH)
      end

      def parse(name)
        return unless File.file?(path(name))

        fields = NativeJson.parse(TextFile.read(path(name), max_bytes: MAX_BYTES))
        gauges = Gauges.new(**fields.slice(:host, :space, :pid, :parts)) if usable?(fields)
        gauges if gauges && name == "#{gauges.process}.json"
      rescue InvalidReportError
        nil
      end

      def usable?(fields)
        (fields in { version: VERSION, expires_at: Integer => expires_at, host: String => host, space: String,
                     pid: Integer, parts: Hash => parts }) &&
          expires_at >= Time.now.to_i && host.valid_encoding? && parts.all? { |part, bytes| part?(part.name, bytes) }
      end

      def part?(name, bytes) = name.b.match?(PART) && bytes.is_a?(Integer) && bytes.between?(0, 1 << 62)
    end
  end
end
