# frozen_string_literal: true

module HeapScope
  # Keeps text from the process as text in a document.
  module Markup
    ENTITIES = { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;", '"' => "&quot;", "'" => "&#39;" }.freeze
    # Inline syntax; an underscore that is not inside a word; what makes a bare address a link; what starts a list.
    MARKDOWN_SYNTAX = %r{[\\`*\[\]|~$\#]|(?<![[:alnum:]])_|_(?![[:alnum:]])|:(?=//)|(?<=www)\.|\A[-+]}
    LIST_NUMBER = /\A(\d+)([.)])(?= |\z)/

    class << self
      def html(text) = Format.plain(text).gsub(/[&<>"']/, ENTITIES)

      def markdown(text)
        Format.plain(text).strip.gsub(MARKDOWN_SYNTAX) { |mark| "\\#{mark}" }
              .sub(LIST_NUMBER, '\1\\\\\2').gsub(/[&<>]/, ENTITIES)
      end
    end
  end
end
