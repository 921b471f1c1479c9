# frozen_string_literal: true

module HeapScope
  # Finds the name that a mistyped one was meant to be.
  module Spelling
    class << self
      # The known name that it resembles or begins, or nil.
      def likely(word, known)
        require "did_you_mean"
        DidYouMean::SpellChecker.new(dictionary: known).correct(word).first ||
          (known.find { |name| name.start_with?(word) } unless word.empty?)
      end
    end
  end
end
