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
          code = Catalog.normalize_code(Format.plain(text))
          return code if Diagnostics::CODES.key?(code)

          raise UsageError, "unknown finding code #{text.inspect}; see `heapscope codes`"
        end

        def call(text)
          code = self.class.known_code(text)
          explanation = Catalog.explain(code)
          show({ **Catalog.lookup(code), explanation: }) { explanation }
        end
      end
    end
  end
end
