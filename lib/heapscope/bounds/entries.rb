# frozen_string_literal: true

module HeapScope
  module Bounds
    # Tells what is plain from a table's keys or a list's elements. It calls none of their methods.
    module Entries
      # So many, evenly spaced, stand for the rest.
      SAMPLE = 64
      ASKED = { Thread => :alive?, Fiber => :alive?, IO => :closed?, Hash => :compare_by_identity? }
              .to_h { |owner, name| [owner, owner.instance_method(name)] }.compare_by_identity.freeze
      KEYS = Hash.instance_method(:keys)
      AT = Array.instance_method(:at)

      class << self
        # The core's `Entries`, if most of them are alike in a way that explains why they pile up.
        def of(collection)
          table = Peek.inner(collection)
          are_keys = (table in Hash) && !Peek.a?(collection, "Set")
          sample = sample((table in Hash) ? KEYS.bind_call(table) : table)
          state, alike = sample.group_by { ended(_1) || (:by_identity if are_keys && by_identity?(table, _1)) }
                               .find { |_, same| same.size * 2 > sample.size }
          { state:, are_keys:, class: Format.utf8(Peek.class_name(alike.last) || "anonymous") } if state
        end

        private

        def ask(owner, object) = ASKED[owner].bind_call(object)

        def sample(list)
          size = (list in Array) ? Peek.length(list) : 0
          0.step(size - 1, [size / SAMPLE, 1].max).map { AT.bind_call(list, _1) }
        end

        def ended(object)
          case object
          when Thread then :finished_threads unless ask(Thread, object)
          when Fiber then :finished_fibers unless ask(Fiber, object)
          when IO then :closed_ios if ask(IO, object)
          end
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
