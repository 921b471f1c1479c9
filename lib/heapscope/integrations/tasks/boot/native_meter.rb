# frozen_string_literal: true

require_relative "requires"

module HeapScope
  module Tasks
    class Boot
      # Measures what the libraries that have native code take outside Ruby's objects while they load. Free memory and
      # garbage are in no reading, so a library does not pay for a step of the heap, nor gain from another's holes.
      class NativeMeter
        # `crossings` are the Survey's features with their libraries, and `strings` is how many the booted app has.
        def initialize(crossings:, strings:)
          @crossings = crossings.to_h
          @bytes = Hash.new(0)
          @libraries = []
          @thread = Thread.current
          grow_tables(strings * 2)
          @last = reading
        end

        def around(feature, _from)
          return yield unless Thread.current == @thread && @crossings.key?(feature)

          library = @crossings.delete(feature)
          begin
            charge { @libraries.push(library) }
            yield
          ensure
            charge { @libraries.pop }
          end
        end

        def added(_mod, _name) = nil

        # Pairs of a library and its bytes.
        def finish = @bytes.except(nil).map { |name, bytes| [name, [bytes, 0].max] }

        private

        # The VM's tables of Symbols and Strings double when they are full, by megabytes, whoever is loading.
        def grow_tables(entries)
          Array.new(entries) { :"heapscope#{_1}" }.clear
          GC.start
        end

        def charge
          now = reading
          @bytes[@libraries.last] += now - @last
          @last = now
          yield
        end

        def reading
          GC.start(full_mark: false)
          memory = Native::Memory.read
          memory[:parts].values_at(:native, :stacks, :other).sum - memory[:gaps] - memory[:own]
        end
      end
    end
  end
end
