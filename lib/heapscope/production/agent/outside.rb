# frozen_string_literal: true

module HeapScope
  module AgentLink
    # What /proc tells of a process's memory, with no help from the process.
    class Outside
      FIELDS = { rss_bytes: "VmRSS", peak_rss_bytes: "VmHWM", anonymous_bytes: "RssAnon", file_bytes: "RssFile",
                 shared_bytes: "RssShmem", swap_bytes: "VmSwap" }.freeze
      PARTS = { anonymous_bytes: "Objects, native memory and stacks", file_bytes: "Code and mapped files",
                shared_bytes: "Shared memory" }.freeze

      # `status` is the text of that file, in KB. Nil if it has no RSS, as where there is no /proc.
      def self.of(status)
        figures = FIELDS.transform_values { |field| status[/^#{field}:(.*)/, 1].to_i << 10 }
        new(figures) if figures[:rss_bytes].positive?
      end

      def initialize(figures)
        @figures = figures
      end

      def to_h = @figures

      def sentence
        swap = ", and #{bytes(:swap_bytes)} more is in swap" if @figures[:swap_bytes].positive?
        "RSS is #{bytes(:rss_bytes)}, and was #{bytes(:peak_rss_bytes)} at its highest#{swap}."
      end

      def lines
        rows = PARTS.map { |key, name| ["", name, bytes(key), Format.percent(@figures[key], @figures[:rss_bytes])] }
        [sentence, *Table.columns(rows, right: [2, 3])]
      end

      private

      def bytes(key) = Format.bytes(@figures[key])
    end
  end
end
