# frozen_string_literal: true

module HeapScope
  # Finds the name that a mistyped one was meant to be.
  module Spelling
    class << self
      # The known name that it resembles or begins, or nil.
      def likely(word, known)
        resembled(word, known) || (known.find { |name| name.start_with?(word) } unless word.empty?)
      end

      private

      def resembled(word, known)
        Library.load("did_you_mean")
        DidYouMean::SpellChecker.new(dictionary: known).correct(word).first
      rescue CapabilityError
        nil # The error that the hint was for says enough.
      end
    end
  end
end
