# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Saves a snapshot.
      class SnapshotCommand < Command
        command "snapshot", "Count this process's objects, after running any code given."
        takes Options::CODE, Options::MODE, Options.output("Save the snapshot as JSON.")
        option "--slim", "Keep only the largest classes and allocation sites."
        option "--[no-]force-gc", "Run a full GC first."
        option "--track-allocations", "Record where the code allocates. The mode is then deep, unless given."

        def call
          script = CodeOptions.given(options)
          snapshot = options[:track_allocations] ? traced(script) : take(script, nil)
          slim = options[:slim] || false
          console.result(snapshot.to_h(slim:)) { InspectCommand.headline(snapshot) }
          saved(snapshot.save(options[:output], slim:)) if options[:output]
          EXIT_OK
        end

        private

        def traced(script) = AllocationTracer.with_tracing { take(script, :deep) }

        def take(script, mode)
          console.progress(script ? "running the code" : "counting")
          script&.as_program(&:call)
          GC.start if options[:force_gc]
          HeapScope.snapshot(mode: options[:mode] || mode)
        end
      end

      # Shows a snapshot.
      class InspectCommand < Command
        HEADINGS = %w[CLASS OBJECTS BYTES].freeze

        command "inspect", "Show the largest classes in a saved snapshot or report, or in this process.",
                arguments: "[FILE]"
        takes Options::MODE, Options::MARKDOWN
        option "--top N", "How many classes to show.", type: :count, default: 20

        def self.headline(snapshot)
          rows = snapshot.class_stats.values
          rss = ", RSS #{Format.bytes(snapshot.rss_bytes)}" if snapshot.rss_bytes
          ["Snapshot #{Format.plain(snapshot.id)} (#{snapshot.mode}): " \
           "#{Format.plural(rows.sum { |row| row[:count] }, "object")} of " \
           "#{Format.plural(rows.size, "class", "classes")}#{rss}",
           *snapshot.limitations.map { |limitation| "Limit: #{Format.plain(limitation)}" }]
        end

        def call(path = nil)
          snapshot = path ? SavedFile.snapshot(path) : HeapScope.snapshot(mode: options[:mode])
          top = snapshot.top_classes(options[:top])
          show(snapshot.to_h.except(:profile).merge(top_classes: top)) { [*heading(snapshot), "", table(top)] }
        end

        private

        def heading(snapshot)
          lines = self.class.headline(snapshot)
          options[:markdown] ? lines.map { |line| "- #{Markup.markdown(line)}" } : lines
        end

        def table(top)
          rows = top.map do |row|
            [ClassWords.of(row[:name]), Format.count(row[:count]), Format.bytes(row[:shallow_bytes])]
          end
          Table.new(HEADINGS, rows, numbers: HEADINGS.drop(1)).render(options[:markdown] ? :markdown : :ascii)
        end
      end

      # Compares two snapshots.
      class DiffCommand < Command
        include Reporting

        command "diff", "Report what changed between two saved snapshots.", arguments: "BEFORE AFTER"
        takes Options::MARKDOWN
        option "--markdown-out PATH", "Save the report as Markdown.", type: :path
        option "--scorecard-only", "Print the scorecard in place of the report."
        takes Options::REPORT

        def call(before, after)
          report = HeapScope.compare(before, after)
          deliver(report) do
            next report.scorecard(title: "diff").to_text if options[:scorecard_only]

            options[:markdown] ? report.to_markdown : report.to_text
          end
        end
      end
    end
  end
end
