# frozen_string_literal: true

module HeapScope
  module Bounds
    # Tells what is plain from a table's keys or a list's elements. It calls none of their methods.
    module Entries
      # So many, evenly spaced, stand for the rest.
      SAMPLE = 64
      ASKED = { Thread => :alive?, Fiber => :alive?, IO => :closed?, Hash => :compare_by_identity? }
              .to_h { |owner, name| [owner, owner.instance_method(name)] }.compare_by_identity.freeze
      FINISHED = [[Thread, :finished_threads], [Fiber, :finished_fibers]].freeze
      KEYS = Hash.instance_method(:keys)
      AT = Array.instance_method(:at)

      class << self
        # The parts of the core's `VariableUse` that the entries give.
        def of(collection)
          table = Peek.inner(collection)
          sample = sample((table in Hash) ? KEYS.bind_call(table) : table)
          are_keys = (table in Hash) && !Peek.a?(collection, "Set")
          { entries: alike(sample, (table if are_keys)), blocks_at: blocks_at(sample) }.compact
        end

        private

        # What most of them have in common that explains why they pile up. `table` has them as its keys.
        def alike(sample, table)
          state, same = most(sample) { ended(_1) || (:by_identity if table && by_identity?(table, _1)) }
          { state:, are_keys: !(table in nil), class: Format.utf8(Peek.class_name(same.last) || "anonymous") } if state
        end

        # Where the block is written that most of them are, or have in a variable.
        def blocks_at(sample)
          place, = most(sample) do |entry|
            block = [entry, *Peek.variables(entry).map { Peek.variable(entry, _1) }].grep(Proc).first
            Peek.call(Proc, :source_location, block)&.first(2) if block
          end
          LibraryPaths.shorten(Format.utf8(place.join(":"))) if place
        end

        def most(sample, &) = sample.group_by(&).find { |_, same| same.size * 2 > sample.size }
        def ask(owner, object) = ASKED[owner].bind_call(object)

        def sample(list)
          size = (list in Array) ? Peek.length(list) : 0
          0.step(size - 1, [size / SAMPLE, 1].max).map { AT.bind_call(list, _1) }
        end

        def ended(object)
          return (:closed_ios if ask(IO, object)) if object in IO

          owner, state = FINISHED.find { |kind, _| kind === object } # rubocop:disable Style/CaseEquality
          state if owner && !ask(owner, object)
        rescue FiberError, IOError
          nil # It was never initialized.
        end

        def by_identity?(table, key)
          return false if key in Integer | Float | Symbol | true | false | nil

          ask(Hash, table) || Peek.same?(Peek.method_of(Peek.class_of(key), :hash)&.owner, Kernel)
        end
      end
    end
  end
end
