# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Checks a saved file.
      class ValidateCommand < Command
        command "validate", "Check that a saved report, snapshot, baseline or timeline opens.", arguments: "FILE"

        def call(path)
          kind = JsonFile.read(path, type: Object) { |document| SavedFile.check(document) }
          show({ valid: true, kind:, path: }) { "OK: #{Format.plain(path)} is a valid #{kind}" }
        end
      end
    end
  end
end
