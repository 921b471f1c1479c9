# frozen_string_literal: true

module HeapScope
  class Traces
    # Adds up the files that heapscope wrote, without the GVL and on several cores.
    module FileSum
      # Adds those that overlap the range to `totals`. Gives each file that could be read, with the core's FileRead.
      def self.add(files, since, till, totals)
        sum, reads = Native::Totals.of_files(files.map(&:path), since, till)
        totals.merge!(sum)
        files.zip(reads).select(&:last)
      ensure
        sum&.clear
      end
    end
    private_constant :FileSum
  end
end
