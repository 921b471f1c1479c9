# frozen_string_literal: true

require_relative "../settings/gc_settings"

module HeapScope
  # Why collections run, and which settings bear on each cause.
  module GcCauses
    # By the core's names, which are a kind and a trigger as `GC.latest_gc_info` has it. Each has its reason, and its
    # settings: their names, or the method of GcSettings that has them for each Ruby.
    ALL = {
      minor_newobj: ["The heap had no free slot for a new object.", :init_slots],
      minor_malloc: ["The bytes from malloc since the last collection passed their limit.",
                     %w[RUBY_GC_MALLOC_LIMIT RUBY_GC_MALLOC_LIMIT_MAX]],
      minor_method: ["Code asked for it, as GC.start does.", []],
      major_nofree: ["A minor collection freed too few slots.", :init_slots],
      major_oldgen: ["The number of old objects passed its limit.", %w[RUBY_GC_HEAP_OLDOBJECT_LIMIT_FACTOR]],
      major_shady: ["The number of old objects with no write barrier passed its limit.", :unprotected_limit],
      major_oldmalloc: ["The bytes from malloc since the last major collection passed their limit.",
                        %w[RUBY_GC_OLDMALLOC_LIMIT RUBY_GC_OLDMALLOC_LIMIT_MAX]],
      major_force: ["Ruby forced it, as it does under GC.stress or when malloc fails.", []],
      major_method: ["Code asked for it, as GC.start does.", []]
    }.freeze

    class << self
      # `{kind:, trigger:}`
      def labels(cause) = %i[kind trigger].zip(cause.name.split("_")).to_h

      # The collections of some endpoints' rows, with the commonest cause first. Nil if none had them counted.
      def summarize(endpoints, rubies)
        counted = endpoints.select { _1[:collections] }
        return if counted.empty?

        causes = ALL.keys.map { row(_1, counted, rubies) }.select { _1[:count].positive? }.sort_by { -_1[:count] }
        kinds = %i[minor major].to_h { |kind| [kind, causes.select { _1[:kind] == kind.name }.sum { _1[:count] }] }
        { requests: counted.sum { _1[:collections][:requests] }, **kinds, causes: }
      end

      private

      def row(cause, endpoints, rubies)
        reason, settings = ALL.fetch(cause)
        counts = endpoints.to_h { [_1[:name], _1[:collections][:by_cause].fetch(cause, 0)] }
        name, count = counts.max_by(&:last)
        { **labels(cause), count: counts.values.sum, reason:, most_by: { name:, count: },
                           settings: rubies.map { |ruby| { ruby:, names: names(settings, ruby) } } }
      end

      def names(settings, ruby) = (settings in Symbol) ? GcSettings.new(ruby).public_send(settings) : settings
    end
  end
  private_constant :GcCauses
end
