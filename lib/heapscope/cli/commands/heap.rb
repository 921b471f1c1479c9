# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Shows where one heap's memory is.
      class HeapCommand < Command
        include HeapReading

        command "heap", "Show the largest retainers and classes in a saved heap or a dump_all file.",
                group: :read, arguments: "FILE"
        option "--top N", "How many of each to show.", type: :count, default: 20
        takes Options::HTML

        def call(path)
          heap = load_heap(path)
          saved(heap.save_html(options[:html])) if options[:html]
          retainers = heap.top_retainers(limit: options[:top])
          classes = HeapText.class_rows(heap).take(options[:top])
          show_from(heap, { object_count: heap.object_count, total_bytes: heap.total_bytes,
                            retainers: retainers.map(&:to_h), classes: }) do
            [HeapText.total(heap), "", *HeapText.retainers(retainers), "", *HeapText.classes(classes)]
          end
        end
      end
    end
  end
end
