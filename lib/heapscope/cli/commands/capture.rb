# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Saves a running process's heap.
      class CaptureCommand < Command
        include LiveProcess

        PID = Option.new("PID PID", "A process id.", type: :count)

        command "capture", "Save the heap of a running process that has the agent.", arguments: "PID"
        takes Options.output("Where to save the heap. Required.", placeholder: "FILE"), LiveProcess::IN_PROCESS

        def call(word)
          pid = PID.convert(word)
          path = options[:output] || raise(UsageError, "capture needs -o FILE")
          console.progress("capturing process #{pid}")
          capture = client_of(pid).capture
          AtomicFile.write(path, capture.bytes)
          facts = { pid:, path:, file_bytes: capture.bytes.bytesize, object_count: capture.heap.object_count,
                    total_bytes: capture.heap.total_bytes, pause_ms: (capture.pause_seconds * 1000).round(1) }
          show(facts) { sentence(facts) }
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
