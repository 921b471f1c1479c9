# frozen_string_literal: true

module HeapScope
  module Records
    # `exit!` and `exec` end a program without ending its threads. They are no kill: Resque's and Pitchfork's children
    # leave by the first, and Puma restarts by the second.
    module Endings
      # For the singleton classes of Kernel and Process.
      module Calls
        def exit!(...) = Endings.marked { super(...) }
        def exec(...) = Endings.marked { super(...) }
      end

      # For every object.
      module PrivateCalls
        include Calls
        private :exit!, :exec
      end

      class << self
        # The Record of this process, or nil.
        def record=(record)
          @pid = Process.pid
          @record = record
          return if record.nil? || Object.include?(PrivateCalls)

          [Kernel, Process].each { |owner| owner.singleton_class.prepend(Calls) }
          Object.frozen? ? Kernel.prepend(PrivateCalls) : Object.include(PrivateCalls)
        end

        # If the block returns, the process has not ended.
        def marked
          record = @record if Ractor.current == Ractor.main && @pid == Process.pid
          quietly { record&.mark_exit }
          yield
        ensure
          quietly { record&.unmark_exit }
        end

        private

        def quietly
          yield
        rescue SystemCallError
          nil # The program must end as it asked to, whatever the disk says.
        end
      end
    end
  end
end
