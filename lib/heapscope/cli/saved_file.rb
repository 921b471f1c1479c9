# frozen_string_literal: true

module HeapScope
  class CLI
    # Opens a saved file whose kind is not known beforehand.
    module SavedFile
      class << self
        def kind(document)
          return :timeline if document.is_a?(Array)

          Shape.mismatch!("the document", Hash, document) unless document.is_a?(Hash)
          return :baseline if document["kind"] == "baseline"

          document.key?("class_stats") ? :snapshot : :report
        end

        # A saved snapshot, or the last one in a saved report.
        def snapshot(path)
          JsonFile.read(path) do |document|
            next Snapshot.from_h(document) unless kind(document) == :report && document["after"]

            Report.from_h(document).after
          end
        end
      end
    end
    private_constant :SavedFile
  end
end
