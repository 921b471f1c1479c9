# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Shows where one heap's memory is.
      class HeapCommand < Command
        include HeapReading

        command "heap", "Show the largest libraries, retainers and classes in a saved heap or a dump_all file.",
                arguments: "FILE"
        answers "You have a saved heap or a dump, and want to know what fills it."
        example "app.heap", "Show which gems, variables and classes have the memory."
        example "app.heap --html heap.html", "Save a page to explore."
        example "new.heap --against old.heap", "Show what has grown since an earlier heap."
        accepts :heap
        option "--top N", "How many of each to show.", type: :count, default: 20
        option "--against EARLIER", "Show what the heap has gained since this one, by library and holder.", type: :input
        option "--threshold RATIO", "With --against, exit 1 if the heap grew by more than this, such as 10%.",
               type: :rise
        takes Options::HTML
        option "--heapsnapshot PATH", "Save the heap for the Memory panel of Chrome DevTools.", type: :path
        option "--sqlite PATH", "Save the heap as an SQLite database, to query it with SQL.", type: :path

        def call(path)
          raise UsageError, "--threshold needs --against EARLIER" if options[:threshold] && !options[:against]

          heap = load_heap(path)
          export(heap)
          options[:against] ? compare(load_heap(options[:against]), heap) : report(heap)
        end

        private

        def export(heap)
          saving(options[:heapsnapshot]) { heap.save_heapsnapshot(_1) } if options[:heapsnapshot]
          saving(options[:sqlite]) { heap.save_sqlite(_1) } if options[:sqlite]
        end

        def compare(earlier, heap)
          outline = HeapChangeOutline.new(earlier, heap, **options.slice(:top, :threshold))
          saved(AtomicFile.write(options[:html], Page::HeapChangePage.new(outline).to_s)) if options[:html]
          console.result(outline.to_h) { outline.to_text }
          outline.regression? ? EXIT_REGRESSION : EXIT_OK
        end

        def report(heap)
          saving(options[:html]) { heap.save_html(_1) } if options[:html]
          console.progress("finding the largest holders")
          show_outline(heap, HeapOutline.new(heap, options[:top]))
        end

        def show_outline(heap, outline)
          lists = { retainers: outline.retainers.map(&:fields), classes: outline.classes.map(&:fields) }
          show_from(heap, { object_count: heap.object_count, total_bytes: heap.total_bytes,
                            libraries: outline.libraries.rows, memory: heap.memory&.to_h, **lists }) do
            [outline.headline, "", *HeapText.overview(outline), "", *HeapText.classes(outline)]
          end
        end
      end

      # Shows what holds one class's instances.
      class WhyCommand < Command
        include HeapReading

        command "why", "Show what holds a class's instances in a saved heap or a dump_all file, grouped by path.",
                arguments: "FILE CLASS"
        accepts :heap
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
          classes = HeapOutline.new(heap).all_classes
          classes.find { |row| [row.fields[:name], row.name].include?(name) }&.fields ||
            unknown(name, classes.map(&:name))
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
