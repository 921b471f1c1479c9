# frozen_string_literal: true

module HeapScope
  # Tells whether the program's threads are in a deadlock that Ruby would have reported.
  #
  # Ruby looks for one as a thread begins to wait, and not as one ends. So a program whose last working thread has ended
  # waits on, and a signal handler may yet wake it. Such a standstill is excused until some thread's stack changes.
  class AppThreads
    # Only this tells a wait without a limit from `sleep` or I/O.
    DESCRIBE = Thread.instance_method(:to_s)
    # A wait for another Ractor is described in the same way, and so is any wait of an M:N thread.
    RACTOR_FRAME = /\A<internal:ractor>|:in 'Ractor\b/
    MANY_TO_FEW = RUBY_DESCRIPTION.include?("+MN")
    # On Ruby 3.1 any hook makes YJIT throw its code away for good. And while a thread is switched out inside one, the
    # allocation hook cannot be fully removed, which crashes a Ractor that is starting.
    HOOKABLE = RUBY_VERSION >= "3.2"

    def initialize
      @hook = TracePoint.new(:thread_begin, :thread_end) { |point| note(point.event) }
      @pid = @excused = @late = nil
      @working = {}.compare_by_identity
    end

    # A forked child keeps its parent's hook, and none of its threads.
    def follow
      return if @pid == Process.pid

      @pid = Process.pid
      @excused = nil
      @working.clear
      all.each { |thread| @working[thread] = true }
      @hook.enable if HOOKABLE && !@hook.enabled?
    end

    def unfollow
      @pid = nil
      @hook.disable if @hook.enabled?
      @working.clear
    end

    # heapscope came to a program that was running, so a standstill at the next look may be an old one.
    def excuse_next = @late = true

    # A number that stays the same for as long as the deadlock does, or nil if there is none.
    def deadlock
      vanished = forget_vanished.any?
      state = state_of(all) unless Thread.ignore_deadlock
      excuse_if_late(state)
      return if [nil, @excused].include?(state)

      @excused = state if HOOKABLE ? vanished : any_ended?
      state unless state == @excused
    end

    private

    def excuse_if_late(state)
      @excused = state if @late && state
      @late = false
    end

    def all = Thread.list.grep_v(OwnThread)
    def any_ended? = ObjectSpace.each_object(Thread).any? { |thread| !thread.alive? && !thread.is_a?(OwnThread) }

    # No hook is called for a thread that raises or is killed, so it may have been the last to run.
    def forget_vanished = @working.keys.reject(&:alive?).each { |thread| @working.delete(thread) }

    # A thread that has just been handed a Mutex looks the same, but for its interrupt.
    def stuck?(thread)
      return false if MANY_TO_FEW && thread != Thread.main

      thread.stop? && !Native.interrupted?(thread) && DESCRIBE.bind_call(thread).b.end_with?(" sleep_forever>")
    end

    # Nil unless they are all stuck.
    def state_of(threads)
      return unless threads.all? { |thread| stuck?(thread) }

      stacks = threads.filter_map(&:backtrace)
      stacks.hash if stacks.filter_map(&:first).map(&:b).none?(RACTOR_FRAME)
    end

    def note(event)
      return if Thread.current.is_a?(OwnThread) || @pid != Process.pid

      event == :thread_begin ? @working[Thread.current] = true : Guard.run("Following the threads") { note_end }
    end

    # Other threads may be ending too.
    def note_end
      @working.delete(Thread.current)
      @excused = state_of(Thread.list.select { |thread| @working.key?(thread) }) || @excused
    end
  end
  private_constant :AppThreads
end
