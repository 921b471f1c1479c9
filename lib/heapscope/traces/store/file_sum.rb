# frozen_string_literal: true

module HeapScope
  module TraceStore
    # Adds up the files that heapscope wrote, without the GVL.
    module FileSum
      class << self
        # Adds those that overlap the range to `totals`. Gives each file that could be read, with the core's FileRead.
        def add(files, since, till, totals, in_parallel: true)
          sum, reads = Native::Totals.of_files(files.map(&:path), since, till, in_parallel)
          totals.merge!(sum)
          files.zip(reads).select(&:last)
        ensure
          sum&.clear
        end

        # Gives the files that it added. The block gets each of the others, and the cause.
        def add_all(files, totals, in_parallel: true)
          added = add(files, -Float::INFINITY, Float::INFINITY, totals, in_parallel:).map(&:first)
          added + (files - added).select do |file|
            file.read { |edited| totals.merge!(edited) || true }
          rescue InvalidReportError => e
            yield file, e if block_given?
            false
          end
        end
      end
    end
  end
end
