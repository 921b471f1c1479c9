# frozen_string_literal: true

module HeapScope
  class CLI
    # Opens a saved file whose kind is not known beforehand.
    module SavedFile
      class << self
        # Reads the whole document, and gives its kind.
        def check(document)
          kind(document).tap do |kind|
            case kind
            when :timeline then timeline(document)
            when :baseline then Baseline.const_get(:Figures).from_h(document)
            when :snapshot then Snapshot.from_h(document)
            else Report.from_h(document)
            end
          end
        end

        # A saved snapshot, or the last one in a saved report.
        def snapshot(path)
          JsonFile.read(path) do |document|
            kind(document) == :report && document["after"] ? Report.from_h(document).after : Snapshot.from_h(document)
          end
        end

        # The rows of a timeline, or of a monitor's report.
        def timeline(document)
          rows = document if kind(document) == :timeline
          rows = Report.from_h(document).metadata[:timeline] if kind(document) == :report
          raise InvalidReportError, "this is neither a timeline nor a monitor's report" unless rows

          Shape.read(JsonOutput.plain(rows), Shapes::TIMELINE, "rows")
        end

        private

        def kind(document)
          return :timeline if document.is_a?(Array)

          Shape.mismatch!("the document", Hash, document) unless document.is_a?(Hash)
          return :baseline if document["kind"] == "baseline"

          document.key?("class_stats") ? :snapshot : :report
        end
      end
    end
    private_constant :SavedFile
  end
end
