# frozen_string_literal: true

module HeapScope
  # Ranks objects by what would be freed with them.
  class Dominators
    # `approx_retained` is exact unless the note says otherwise.
    Candidate = Struct.new(:class_name, :shallow, :approx_retained, :objects, :note, keyword_init: true) do
      def initialize(class_name: nil, shallow: nil, approx_retained: nil, objects: nil, note: nil) = super
    end

    # There is one runtime, so `runtime` changes nothing.
    def initialize(config: HeapScope.config, runtime: nil) # rubocop:disable Lint/UnusedMethodArgument
      @config = config
    end

    # Largest first. An object that is listed twice has one row, and an immediate value has none.
    def top_retainers(objects, limit: 10)
      Arguments.instance!(:objects, objects, Enumerable)
      Survey.largest(objects.to_a, @config, limit: Survey.limit(:limit, limit)).map do |size|
        Candidate.new(class_name: size[:class], shallow: size[:shallow], approx_retained: size[:retained],
                      objects: size[:objects], note: Survey.quality(size)[:note])
      end
    end

    # The values on every thread, largest first. Each note starts with the thread and the key.
    def from_thread_locals(limit: 5)
      count = Survey.limit(:limit, limit)
      Inventories.thread_retainers(ThreadLocals.inventory(@config), count).map { |row| Candidate.new(**row) }
    end
  end
end
