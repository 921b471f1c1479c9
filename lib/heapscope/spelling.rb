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

      # The nearest known name, however far it is. One that contains the word comes first.
      def nearest(word, known)
        require "did_you_mean/levenshtein"
        known.min_by do |name|
          DidYouMean::Levenshtein.distance(word.downcase, name) - (name.include?(word) ? name.size : 0)
        end
      end
    end
  end
end
