# frozen_string_literal: true

module HeapScope
  # Lets the classes that include it, and no other caller, read the core's graph behind a Heap.
  module HeapFriend
    protected

    attr_reader :native
  end
  private_constant :HeapFriend
end
