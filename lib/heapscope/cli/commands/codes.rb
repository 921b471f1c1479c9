# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Lists the finding codes.
      class CodesCommand < Command
        command "codes", "List the finding codes.", group: :learn

        def call = show(Catalog.codes) { Catalog.to_text }
      end

      # Explains one.
      class ExplainCommand < Command
        command "explain", "Say what a finding code means, and what to do about it.", group: :learn, arguments: "CODE"

        def self.suggestions = Diagnostics::CODES.keys

        def self.known_code(text)
          Catalog.lookup(text)&.fetch(:id) ||
            raise(UsageError, "unknown finding code #{text.inspect}; see `heapscope codes`")
        end

        def call(text)
          code = self.class.known_code(text)
          show(Catalog.lookup(code)) { Catalog.explain(code) }
        end
      end
    end
  end
end
