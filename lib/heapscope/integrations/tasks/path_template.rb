# frozen_string_literal: true

module HeapScope
  module Tasks
    # One of PATHS, in which {n} stands for the request's number and {1..200} for a random number in that range.
    class PathTemplate
      NUMBER = /0|-?[1-9]\d*/
      PLACEHOLDER = /\{(?:n|(#{NUMBER})\.\.(#{NUMBER}))\}/
      # What was meant as one. Other braces, such as those of JSON in a query, are sent as they are.
      NEAR_MISS = /\{\s*n\s*(?:\}|\z)|\{[\w\s,+-]*(?:\.\.|…)|\{\s*\d+\s*[-–]\s*\d+\s*\}/i

      attr_reader :text

      # `position` counts from 1. An error has only that, because the path may hold a secret.
      def initialize(text, position)
        @text = text
        if text.gsub(PLACEHOLDER, "0").match?(NEAR_MISS)
          raise BadInput, "path #{position} of PATHS has braces that are neither {n} nor a range of plain whole " \
                          "numbers such as {1..200}; to send a brace itself, write %7B"
        end
        return if text.scan(PLACEHOLDER).all? { |low, high| low.to_i <= high.to_i }

        raise BadInput, "path #{position} of PATHS has a range that runs backwards; put the smaller number first"
      end

      # The path of one request.
      def fill(number, random)
        text.gsub(PLACEHOLDER) do
          low, high = Regexp.last_match.captures
          low ? random.rand(low.to_i..high.to_i) : number
        end
      end
    end
  end
end
