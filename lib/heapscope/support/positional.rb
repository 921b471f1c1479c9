# frozen_string_literal: true

module HeapScope
  # Lets a `keyword_init` Struct take its members in order too, as any Struct does from Ruby 3.2 on.
  module Positional
    def initialize(*values, **named)
      named = values.pop if named.empty? && values.size == 1 && (values.first in Hash)
      raise ArgumentError, "#{self.class} has #{size} members, got #{values.size}" if values.size > size

      super(**members.first(values.size).zip(values).to_h, **named)
    end
  end
  private_constant :Positional
end
