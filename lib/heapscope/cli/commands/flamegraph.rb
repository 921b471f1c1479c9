# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Exports allocation sites.
      class FlamegraphCommand < Command
        command "flamegraph", "Export the allocation sites of a saved snapshot or report.", arguments: "FILE"
        option "--format FORMAT", "What to export.", type: %i[folded speedscope], default: :folded
        option "--unit UNIT", "What a frame's width stands for.", type: %i[count bytes], default: :count
        takes Options.output("Save it instead of printing it.")

        def call(path)
          graph = Flamegraph.from_snapshot(SavedFile.snapshot(path), unit: options[:unit])
          console.notice("#{path} has no allocation sites; record it with --track-allocations") if graph.empty?
          export(graph, graph.render(format: options[:format]))
          EXIT_OK
        end

        private

        def export(graph, text)
          saved(AtomicFile.write(options[:output], text)) if options[:output]
          if options[:json] && options[:format] == :folded
            show(graph.to_h)
          elsif options[:json] || !options[:output]
            console.verbatim(text)
          end
        end
      end
    end
  end
end
