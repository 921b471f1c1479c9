# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that read a saved heap or a dump.
    module HeapReading
      private

      def load_heap(path)
        heap = Heap.load(path) { |bytes, size| show_reading(path, bytes, size) }
        heap.tap { console.progress("analysing #{File.basename(path)}") }
      end

      def show_reading(path, bytes, size)
        console.progress("reading #{File.basename(path)}: #{size ? Format.percent(bytes, size) : Format.bytes(bytes)}")
      end

      # Like `show`, and adds what the file's kind cannot tell.
      def show_from(heap, data)
        notes = HeapOutline.new(heap).notes
        show({ source: notes.any? ? "dump" : "saved_heap", **data, limitations: notes }) do
          [*yield, *notes.flat_map { |note| ["", note] }]
        end
      end
    end
    private_constant :HeapReading
  end
end
