# frozen_string_literal: true

module HeapScope
  module Suite
    # What one process saw: the core's observation as JSON, and the sentences for its limits and its doubts.
    Part = Struct.new(:observation, :limitations, :doubts)

    # Marks each object with the example that makes it. It begins with the first file, so loading is not counted.
    class Recording
      OVERLAP = "Examples ran on several threads at once, so each object counts for the one that began last."
      PATTERNS_GO = "HeapScope.config.ignore_patterns, in the suite's helper"

      def initialize
        @limitations = []
      end

      def enter_file(path)
        start unless @native
        @native.enter_file(@names[path])
      end

      def enter_example(path)
        enter_file(path) if path
        @limitations |= [OVERLAP] if @thread && @thread != Thread.current
        @thread = Thread.current
        @native&.enter_example
      end

      def leave_example
        @thread = nil
        @native&.leave_example
      end

      # Nil if no example ran. It is `alone` if no other process has a part of the suite.
      def finish(alone:)
        return unless @native

        observation = @native.finish(alone, *Diagnosis.question(config: HeapScope.config, here: true,
                                                                patterns_go: PATTERNS_GO))
        lost = @native.lost&.then { |reason| "No object could be traced to its example, because #{reason}." }
        Part.new(observation, @limitations, [*lost])
      ensure
        release
      end

      def release = @native&.release

      private

      def start
        GraphWalk.permit!("heapscope/suite")
        short = LibraryPaths.shortener
        folder = Dir.pwd
        @names = Hash.new { |names, path| names[path] = short[FilePath.absolute(path, folder)] }
        @native = Native::Suite.new(LibraryPaths.prefixes)
      end
    end
  end
end
