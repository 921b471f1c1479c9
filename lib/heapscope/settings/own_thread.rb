# frozen_string_literal: true

module HeapScope
  # Every Ruby thread that heapscope starts. A capture does not enter instances of heapscope's classes, so none is ever
  # growth.
  class OwnThread < Thread
    # `name` follows "heapscope-". An error in the block is logged, and ends only this thread.
    def self.run(name, finish = nil, &work)
      new do
        Thread.current.name = "heapscope-#{name}"
        Guard.run("starting the #{name} thread") { Thread.current.settle }
        # A thread inherits its creator's interrupt mask, and a masked one would keep the process from exiting.
        Thread.handle_interrupt(Object => :immediate) { Guard.run("the #{name} thread") { work.call } }
      ensure
        Thread.handle_interrupt(Object => :never) { Guard.run("the #{name} thread") { finish&.call } }
        Standstill.dismiss(Thread.current)
      end
    end

    # Every long wait of such a thread goes through here, or it would hide the program's deadlock from Ruby. The block
    # waits for at most the seconds that it is given, and ends the rest by giving a value. Without one, it sleeps.
    def self.rest(seconds)
      deadline = Clock.now + seconds
      while (left = deadline - Clock.now).positive?
        slice = [left, current.attend].min
        value = block_given? ? yield(slice) : sleep(slice) && nil
        return value if value
      end
    end

    # As `run`, and the thread calls `finish` however it ends, even if it is stopped as soon as this returns. Ruby kills
    # it as the process exits, after the last `at_exit` block. With `wait`, this returns once the thread runs.
    def self.keep(name, finish, wait: true)
      started = Queue.new if wait
      thread = nil
      Thread.handle_interrupt(Object => :never) do
        thread = run(name, finish) do
          started&.close
          yield
        end
      end
      started&.pop
      kept = thread
    ensure
      thread&.kill unless kept
    end

    # Gives up what a thread inherits from its creator, which may be a request's thread.
    def settle
      thread_variable_set(:fork_safe, true) # Or Puma warns of it.
      @look_at = Clock.now + Standstill::LOOK_EVERY
      Standstill.admit(self)
      Fiber.current.storage&.each_key { |key| Fiber[key] = nil } if Fiber.respond_to?(:[]=)
      ThreadGroup::Default.add(self) unless [group, ThreadGroup::Default].any? { _1.enclosed? || _1.frozen? }
    end

    # Looks for a deadlock if that is due, and gives the seconds until the next look.
    def attend
      if Clock.now >= @look_at || Standstill.under_way?
        Guard.run("Looking for a deadlock") { Standstill.join_in }
        @look_at = Clock.now + Standstill::LOOK_EVERY
      end
      [@look_at - Clock.now, 0].max
    end

    # The real `join`.
    alias await join

    # It may run for as long as the process does, so a program that joins every thread must not wait for it.
    def join(_limit = nil) = self
    def value = nil

    def stop = kill.await
  end
  private_constant :OwnThread
end
