# frozen_string_literal: true

module HeapScope
  module Suite
    # What becomes of a suite's report. It goes to standard error, because a formatter may own standard output.
    class Outcome
      OUTPUT = "HEAPSCOPE_SUITE_OUTPUT"
      FAIL = "HEAPSCOPE_SUITE_FAIL"
      WRITERS = {
        ".json" => :save.to_proc, ".html" => :save_html.to_proc, ".md" => :save_markdown.to_proc,
        ".xml" => ->(report, path) { CI.save_junit(report, path) },
        ".txt" => ->(report, path) { AtomicFile.write(path, report.to_text) }
      }.freeze
      SWITCH = { "1" => true, "true" => true, "0" => false, "false" => false, "" => false }.freeze

      # A wrong setting ends the process before the suite runs. `exit` would make RSpec print a backtrace.
      def self.from_env
        new(ENV.fetch(OUTPUT, ""), ENV.fetch(FAIL, ""))
      rescue ConfigurationError => e
        $stderr.write("heapscope: #{Format.plain(e.message)}\n")
        [$stdout, $stderr].each(&:flush)
        exit!(ExitStatus::BAD_INPUT)
      end

      def initialize(path, fails)
        @path = checked(path) unless path.empty?
        @fails = SWITCH.fetch(fails) { reject(FAIL, "1 or 0", fails) }
      end

      # Gives the exit status that a suite which passed is to have, if that is not its own.
      def publish(report)
        $stdout.flush unless $stdout.closed?
        $stderr.write("\nheapscope: #{report.to_text}", *CI.annotations(report).map { |line| "#{line}\n" })
        Guard.run("Saving the suite's report") { save(report) } if @path
        ExitStatus.of(report.verdict).nonzero? if @fails
      end

      private

      def save(report)
        WRITERS.fetch(File.extname(@path)).call(report, @path)
        $stderr.write("\nSaved #{Format.plain(LibraryPaths.shorten(@path))}\n")
      end

      def checked(path)
        reject(OUTPUT, "a file ending in #{WRITERS.keys.join(", ")}", path) unless WRITERS.key?(File.extname(path))
        AtomicFile.writable?(path) ? FilePath.absolute(path) : reject(OUTPUT, "a file that can be written", path)
      end

      def reject(name, expected, value) = raise(ConfigurationError, "#{name} must be #{expected}, got #{value.inspect}")
    end
  end
end
