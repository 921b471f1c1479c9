# frozen_string_literal: true

module HeapScope
  # Asks the core about particular objects, with one capture for each question.
  module Survey
    EXACT = "Exact: what would be freed with it. Objects that it shares with another owner are left out."
    CAPPED = "A lower bound: max_objects or max_depth (max_graph_depth in the config) stopped the count."
    SHALLOW = "Shallow size only: the :production_safe mode does not walk the graph."
    # No heap has more objects.
    ALL = (2**32) - 1

    class << self
      # `objects` starts with `contexts` threads and fibers. See `Question` in the binding for the rest. A `sampler`
      # that has just taken its last sample spares the capture.
      def ask(objects, config, sampler: nil, max_objects: nil, max_depth: nil, **question)
        caps = { max_objects: cap(:max_objects, max_objects || config.max_objects, min: 1),
                 max_depth: cap(:max_depth, max_depth || config.max_graph_depth) }
        question = { caps:, **question }
        sampler&.survey(objects, question) || Native.survey(objects, question, config.max_pause_ms&.to_f)
      end

      # The sizes of the objects that retain most. They count as alive, whatever holds them.
      def largest(objects, config, limit:, **caps)
        return ask(objects, config, alive: true, largest: limit, **caps)[:largest].map(&:last) if walks?(config)

        sizes = objects.each_with_object({}.compare_by_identity) { |object, seen| seen[object] = shallow(object) }
        sizes.values.select { |size| size[:shallow].positive? }.sort_by { |size| -size[:shallow] }.first(limit)
      end

      # A size in the core's shape, for an object that is in no graph.
      def shallow(object)
        bytes = Runtime.current.memsize_of(object)
        { class: Format.utf8(Format.module_name(Kernel.instance_method(:class).bind_call(object))), shallow: bytes,
          retained: bytes, objects: bytes.zero? ? 0 : 1, unwalked: bytes.positive? }
      end

      def quality(size)
        doubt = (CAPPED if size[:capped]) || (SHALLOW if size[:unwalked])
        { approximate: !doubt.nil?, note: doubt || EXACT }
      end

      # The core's findings for rows of `{kind:, subject:, ...}`.
      def findings(observations, config = HeapScope.config)
        kept = observations.reject { |row| config.ignore_class?(row[:subject]) }
        Native.judge(kept).map { |row| Finding.new(**row) }
      end

      def walks?(config) = !config.production_safe? && !HeapScope.config.production_safe?
      def cap(name, value, min: 0) = value && [Arguments.integer!(name, value, min:), ALL].min

      # nil means no limit.
      def limit(name, value) = cap(name, value) || ALL
    end
  end
end
