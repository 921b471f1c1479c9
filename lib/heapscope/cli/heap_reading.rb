# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that read a saved heap or a dump.
    module HeapReading
      private

      def load_heap(path)
        name = File.basename(path)
        native = HeapFile.read(path) do |bytes, size|
          console.progress("reading #{name}: #{size ? Format.percent(bytes, size) : Format.bytes(bytes)}")
        end
        console.progress("analysing #{name}")
        Heap.send(:new, native)
      end

      # `{name, count, shallow_bytes}` for each class that has a reachable instance, most bytes first.
      def classes_of(heap)
        rows = heap.send(:native).profile.sample[:class_stats]
        rows.map { |name, row| { name:, **row.slice(:count, :shallow_bytes) } }
            .sort_by { |row| [-row[:shallow_bytes], row[:name]] }
      end

      # Like `show`, and adds what the file's kind cannot tell.
      def show_from(heap, data)
        dump = NativeJson.parse(heap.send(:native).origin)[:is_dump]
        notes = dump ? [HeapText::DUMP_NOTE] : []
        show({ source: dump ? "dump" : "saved_heap", **data, limitations: notes }) do
          [*yield, *notes.flat_map { |note| ["", note] }]
        end
      end
    end
    private_constant :HeapReading
  end
end
