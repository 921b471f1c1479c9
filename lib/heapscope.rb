# frozen_string_literal: true

require_relative "heapscope/version"
require_relative "heapscope/errors"
require_relative "heapscope/extension"

# Finds what keeps a Ruby process's memory, and which code allocates it.
module HeapScope
  private_constant :Native
end
