# frozen_string_literal: true

module HeapScope
  # Equal Strings in this process, by the paths that hold them.
  module Duplicates
    # No heap has more paths, and the core takes no Integer of over 64 bits.
    MAX_ROWS = 2**32

    def self.find(limit)
      Arguments.integer!(:limit, limit, min: 0)
      GraphWalk.permit!("HeapScope.duplicates")
      Native.duplicates([limit, MAX_ROWS].min)
    end
  end
  private_constant :Duplicates
end
