# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Shows where one heap's memory is.
      class HeapCommand < Command
        include HeapReading

        command "heap", "Show the largest libraries, retainers and classes in a saved heap or a dump_all file.",
                arguments: "FILE"
        option "--top N", "How many of each to show.", type: :count, default: 20
        takes Options::HTML
        option "--heapsnapshot PATH", "Save the heap for the Memory panel of Chrome DevTools.", type: :path

        def call(path)
          heap = load_heap(path)
          saved(heap.save_html(options[:html])) if options[:html]
          saved(heap.save_heapsnapshot(options[:heapsnapshot])) if options[:heapsnapshot]
          report(heap, options[:top])
        end

        private

        def report(heap, top)
          libraries = LibraryReport.new(heap)
          retainers = heap.top_retainers(limit: top)
          classes = HeapText.class_rows(heap).take(top)
          show_from(heap, { object_count: heap.object_count, total_bytes: heap.total_bytes, libraries: libraries.rows,
                            memory: heap.memory&.to_h, retainers: retainers.map(&:to_h), classes: }) do
            [HeapText.total(heap), "", *libraries.lines(top), *HeapText.memory(heap), *HeapText.retainers(retainers),
             "", *HeapText.classes(classes)]
          end
        end
      end

      # Shows what holds one class's instances.
      class WhyCommand < Command
        include HeapReading

        command "why", "Show what holds a class's instances in a saved heap or a dump_all file, grouped by path.",
                arguments: "FILE CLASS"
        option "--top N", "How many paths to show.", type: :count, default: 10

        def call(path, class_name)
          heap = load_heap(path)
          name, count, shallow_bytes = total(heap, class_name).values_at(:name, :count, :shallow_bytes)
          paths = heap.paths_to(name, limit: options[:top])
          show_from(heap, { class_name: name, count:, shallow_bytes:, paths: paths.map(&:to_h) }) do
            ["#{Format.plural(count, "instance")} of #{ClassWords.of(name)}, #{Format.bytes(shallow_bytes)}", "",
             *HeapText.instances(paths, name), *rest(count - paths.sum(&:count))]
          end
        end

        private

        def total(heap, class_name)
          name = Format.utf8(class_name).delete_prefix("::")
          classes = HeapText.class_rows(heap)
          classes.find { |row| [row[:name], ClassWords.of(row[:name])].include?(name) } ||
            unknown(name, classes.map { |row| ClassWords.of(row[:name]) })
        end

        def unknown(name, known)
          nested = known.find { |candidate| candidate.end_with?("::#{name}") }
          hint = nested ? "did you mean #{nested}?" : Registry.advice(name, known, "heapscope heap FILE")
          raise UsageError, "this heap has no reachable instance of #{name}; #{hint}"
        end

        def rest(count) = ("and #{Format.count(count)} more on other paths; raise --top to see them" if count.positive?)
      end
    end
  end
end
