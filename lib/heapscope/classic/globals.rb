# frozen_string_literal: true

module HeapScope
  # The global variables, and the constants that hold an Array, Hash or Set. No autoload or warning is triggered.
  module Globals
    class << self
      # Rows are `{kind, name, class, size_hint, shallow_bytes, retained_bytes}`: globals, then constants, each with
      # the most entries first. `max_entries: nil` gives them all.
      def inventory(max_entries: 200)
        limit = Survey.limit(:max_entries, max_entries)
        rows(limit, globals: limit, constants: limit)
      end

      def global_variables_inventory = rows(Survey::ALL, globals: Survey::ALL)
      def constant_registry_hints = rows(Survey::ALL, constants: Survey::ALL)

      # The size of an Array, Hash or Set, whatever a subclass makes of `size`. Anything else is 1.
      def size_hint(value)
        type = [Array, Hash, (::Set if set_loaded?)].compact.find { |candidate| value in ^candidate }
        type ? type.instance_method(:size).bind_call(value) : 1
      end

      # HS004 for each name that is in both inventories and gained many entries.
      def growing_findings(previous:, current:)
        before, after = { previous:, current: }.map { |name, list| sizes(name, list) }
        observations = after.filter_map do |subject, size|
          { kind: :global, subject:, before: before[subject], after: size } if before.key?(subject)
        end
        Survey.findings(observations)
      end

      private

      def rows(limit, **question)
        GraphWalk.permit!("Globals")
        Inventories.global_rows(Survey.ask([], HeapScope.config, **question), limit)
      end

      def sizes(name, list)
        Arguments.list!(name, list, Hash).to_h do |row|
          [Format.utf8(row[:name].to_s), Arguments.integer!("each size_hint of #{name}", row[:size_hint])]
        end
      end

      def set_loaded? = Object.const_defined?(:Set) && !Object.autoload?(:Set)
    end
  end
end
