# frozen_string_literal: true

module HeapScope
  # Every Ruby thread that heapscope starts. A capture does not enter instances of heapscope's classes, so none is ever
  # growth.
  class OwnThread < Thread
    # `name` follows "heapscope-". An error in the block is logged, and ends only this thread.
    def self.run(name, &work)
      new do
        Thread.current.name = "heapscope-#{name}"
        Thread.current.thread_variable_set(:fork_safe, true) # Or Puma warns of it.
        # A thread inherits its creator's interrupt mask, and a masked one would keep the process from exiting.
        Thread.handle_interrupt(Object => :immediate) { Guard.run("the #{name} thread") { work.call } }
      end
    end

    # As `run`, and the thread calls `finish` however it ends, even if it is stopped as soon as this returns. Ruby kills
    # it as the process exits, after the last `at_exit` block.
    def self.keep(name, finish)
      started = Queue.new
      thread = run(name) do
        started.close
        yield
      ensure
        Thread.handle_interrupt(Object => :never) { finish.call }
      end
      started.pop
      kept = thread
    ensure
      thread&.kill unless kept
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
