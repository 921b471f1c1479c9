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
            when :baseline then Regression::Figures.from_h(document)
            when :snapshot then Snapshot.from_h(document)
            else Report.from_h(document)
            end
          end
        end

        # A saved snapshot, or the last one in a saved report.
        def snapshot(path)
          JsonFile.read(path) do |document|
            kind(document) == :report && document["after"] ? last_snapshot(document) : Snapshot.from_h(document)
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

        # A leak hunt keeps its lines in the report, and none in its snapshots.
        def last_snapshot(document)
          after = Report.from_h(document).after
          return after unless after.allocation_sites.empty?

          rows = document["allocation_sites"].to_a.select { |row| row["count"] }.group_by { |row| row["site"] }
          sites = rows.transform_values { |of_holders| of_holders.reduce { |all, row| sum(all, row) } }
          Snapshot.from_h(document["after"].merge("allocation_sites" => sites))
        end

        # Adds up the figures of two rows for one line.
        def sum(one, other)
          case [one, other]
          in [Hash, Hash] then one.merge(other) { |_, *values| sum(*values) }
          in [Numeric, Numeric] then one + other
          else one
          end
        end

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
