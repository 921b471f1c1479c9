# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Saves a running process's heap.
      class CaptureCommand < Command
        include LiveProcess

        command "capture", "Save the heap of a running process.", arguments: "PID"
        answers "You want to save a running process's heap, and study it elsewhere."
        example "4242 -o app.heap", "Save a heap for `heapscope heap` or `heapscope leaks`."
        example "4242 -o app.heap --attach", "The same, for a process that never loaded heapscope."
        takes Options.output("Where to save the heap. Required.", placeholder: "FILE"), LiveProcess::OPTIONS

        def call(word)
          pid = PID.convert(word)
          path = options[:output] || raise(UsageError, "capture needs -o FILE, such as -o app.heap")
          console.progress("capturing process #{pid}")
          client = client_of(pid)
          notes = left_out(pid)
          capture = client.capture
          AtomicFile.write(path, capture.bytes)
          facts = { pid:, path:, file_bytes: capture.bytes.bytesize, object_count: capture.heap.object_count,
                    total_bytes: capture.heap.total_bytes, pause_ms: (capture.pause_seconds * 1000).round(1) }
          show(facts) { [sentence(facts), "To read it, run: heapscope heap #{Format.plain(path)}", *notes] }
        end

        private

        def sentence(facts)
          "Saved #{Format.plural(facts[:object_count], "object")} (#{Format.bytes(facts[:total_bytes])}) to " \
            "#{Format.plain(facts[:path])}. Process #{facts[:pid]} paused for #{facts[:pause_ms]} ms."
        end
      end
    end
  end
end
