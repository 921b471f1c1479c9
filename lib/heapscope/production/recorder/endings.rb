# frozen_string_literal: true

module HeapScope
  module Records
    # Sees the endings that the recorder's thread cannot. `exit!` and `exec` end a program without ending its threads.
    # They are no kill: Resque's and Pitchfork's children leave by the first, and Puma restarts by the second. And only
    # an `at_exit` block learns of the exception that ends a program.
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
        # A Service that must stop before such an ending.
        attr_writer :suspends

        # The Record of this process, or nil.
        def record=(record)
          @pid = Process.pid
          @record = record
          @crashed = false
          @rescued = record && $! # rubocop:disable Style/SpecialGlobalVars
          return if record.nil? || Object.include?(PrivateCalls)

          at_exit { Guard.run("Noting an exception") { note($!) } } # rubocop:disable Style/SpecialGlobalVars
          [Kernel, Process].each { |owner| owner.singleton_class.prepend(Calls) }
          Object.frozen? ? Kernel.prepend(PrivateCalls) : Object.include(PrivateCalls)
        end

        def crashed? = @crashed

        # If the block returns, the process has not ended.
        def marked
          is_own = Ractor.current == Ractor.main && @pid == Process.pid
          resume = @suspends&.suspend if is_own
          record = record_to_mark if is_own
          quietly { record&.mark_exit }
          yield
        ensure
          quietly { record&.unmark_exit }
          resume&.call
        end

        private

        # A young child's record is not made at all.
        def record_to_mark = (@record unless Native::Timeline.forgo)

        # A child that is forked in a `rescue` clause ends inside it. Sidekiq rescues an error, and exits with 1.
        def note(error)
          error = (error.cause unless error.success?) if error in SystemExit
          return if (error in nil | SystemExit | SignalException) || @rescued.equal?(error)

          @crashed = Native::Timeline.crash(ErrorLine.place(error))
        end

        def quietly
          yield
        rescue SystemCallError
          nil # The program must end as it asked to, whatever the disk says.
        end
      end
    end
  end
end
