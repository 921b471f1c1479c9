# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Sums up a timeline.
      class TrendsCommand < Command
        # The rows of a TrendStore's file or of a monitor's report. Here a missing file is an error.
        class Timeline < TrendStore
          def load = JsonFile.read(path, type: Object) { |document| SavedFile.timeline(document) }
        end

        command "trends", "Sum up a timeline, or a monitor's saved report.", arguments: "FILE"

        def call(path)
          summary = Timeline.new(path).summary
          leaders = summary[:top_classes].map { |name, count| "#{ClassWords.of(name)} (#{Format.count(count)})" }
          show(summary) do
            [Format.plural(summary[:samples], "sample"),
             *columns([["", "FIRST", "LAST", "DELTA", "MAX"], ["RSS", *cells(summary[:rss], :bytes)],
                       ["Live slots", *cells(summary[:live_slots], :count)]]),
             *("Top classes: #{leaders.join(", ")}" if leaders.any?)]
          end
        end

        private

        def cells(span, format)
          span.map { |name, value| value ? Format.public_send(format, value, signed: name == :delta) : "-" }
        end
      end
    end
  end
end
