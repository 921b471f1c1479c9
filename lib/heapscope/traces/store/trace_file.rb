# frozen_string_literal: true

module HeapScope
  module TraceStore
    # A file of traces. One that a process wrote to `trace_dir` has its time and its kind in its name: a window from one
    # process, or an hour merged from many windows. A merged file lists the windows that it replaces, so whoever finds
    # both knows to count only the one.
    class TraceFile
      NAME = /heapscope-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-\h{24}(-[2-4])?\.(window|hour)\.json/
      # The revision. An earlier heapscope would drop the newer keys in a merge, and it leaves these names alone.
      MARK = "-4"
      OWN_NAME = /\A#{NAME}\z/
      REPLACES = /\A\{"replaces":\[([^\]]*)\]/
      HOUR = 3600

      class << self
        def write_window(folder, totals) = write(folder, Time.now, "#{MARK}.window", totals.dump)

        # The windows all have one mark, and the hour gets it too.
        def write_hour(folder, hour, totals, windows)
          names = windows.map { |window| %("#{window.name}") }.join(",")
          text = %({"replaces":[#{names}],#{totals.dump.delete_prefix("{")})
          write(folder, Time.at(hour), "#{windows.first.mark}.hour", text)
        end

        private

        # Host names and pids repeat among containers, and 96 random bits do not.
        def write(folder, time, ending, text)
          name = "heapscope-#{time.getutc.strftime("%Y%m%dT%H%M%SZ")}-#{Random.urandom(12).unpack1("H*")}#{ending}.json"
          AtomicFile.write(File.join(folder, name), text)
        end
      end

      attr_reader :path, :name, :mark

      def initialize(path)
        @path = path
        @name = File.basename(path)
        *fields, @mark, @kind = OWN_NAME.match(@name.b)&.captures
        @time = Time.utc(*fields.map(&:to_i)).to_i if @kind
      rescue ArgumentError
        @kind = nil # There is no such date, so heapscope did not give this name.
      end

      def own? = !@kind.nil?
      def merged? = @kind == "hour"

      # When the hour began in which an own file's windows were written, as a Unix time.
      def hour = @time - (@time % HOUR)

      # Whether the name alone shows that all of its requests ended before a Unix time.
      def before?(time) = own? && @time + (merged? ? HOUR : 1) <= time

      # Yields the totals and the names of the windows that they replace, then frees the totals, whose size Ruby's GC
      # does not see. Raises InvalidReportError with the cause.
      def read
        text = TextFile.read(path, max_bytes: Native::Totals::MAX_FILE_BYTES)
        totals = Native::Totals.parse(text)
        yield totals, text[REPLACES, 1].to_s.delete('"').split(",")
      ensure
        totals&.clear
      end
    end
  end
end
