# frozen_string_literal: true

module HeapScope
  class CLI
    # The Script that --file or --eval names.
    module CodeOptions
      EVAL_NAME = "--eval"

      # Nil when the options name no code.
      def self.given(options)
        file, code = options.values_at(:file, :eval)
        raise UsageError, "give --file or --eval, not both" if file && code
        return Script.new(code, EVAL_NAME, EVAL_NAME) if code

        Script.read(file) if file
      end

      def self.required(options)
        given(options) || raise(UsageError, "there is no code to run; give --file PATH or --eval CODE")
      end
    end
    private_constant :CodeOptions
  end
end
