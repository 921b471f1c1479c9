# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Saves a running process's heap.
      class CaptureCommand < Command
        include LiveProcess

        command "capture", "Save the heap of a running process.", arguments: "PID"
        takes Options.output("Where to save the heap. Required.", placeholder: "FILE"), LiveProcess::OPTIONS

        def call(word)
          pid = PID.convert(word)
          path = options[:output] || raise(UsageError, "capture needs -o FILE")
          console.progress("capturing process #{pid}")
          client = client_of(pid)
          notes = left_out(pid)
          capture = client.capture
          AtomicFile.write(path, capture.bytes)
          facts = { pid:, path:, file_bytes: capture.bytes.bytesize, object_count: capture.heap.object_count,
                    total_bytes: capture.heap.total_bytes, pause_ms: (capture.pause_seconds * 1000).round(1) }
          show(facts) { [sentence(facts), *notes] }
        end

        private

        def sentence(facts)
          "Saved #{Format.plural(facts[:object_count], "object")} (#{Format.bytes(facts[:total_bytes])}) to " \
            "#{Format.plain(facts[:path])}. Process #{facts[:pid]} paused for #{facts[:pause_ms]} ms."
        end
      end

      # Shows where a running process's RSS is.
      class MemoryCommand < Command
        include LiveProcess

        command "memory", "Split the RSS of a running process into its parts.", arguments: "PID"
        takes LiveProcess::OPTIONS

        def call(word)
          pid = PID.convert(word)
          client = client_of(pid)
          notes = left_out(pid)
          memory, pause_seconds = client.memory
          show({ pid:, **memory.to_h, pause_ms: (pause_seconds * 1000).round(1) }) do
            memory.to_text.lines(chomp: true) + notes
          end
        rescue AgentLink::NoAgent => e
          raise unless e.outside

          show({ pid:, **e.outside.to_h }) do
            [*e.outside.lines, "Process #{pid} has no agent, so that is all. #{e.next_step(["memory", pid])}"]
          end
        end
      end
    end
  end
end
