# frozen_string_literal: true

module HeapScope
  class CLI
    # Captures a running process and its descendants at intervals, each in turn. If that is cut short, it reports on
    # the captures that it has.
    class Watch
      # Lines are recorded for this share of the time between two captures, and for at most this many seconds. A Rails
      # worker is about a fifth slower meanwhile.
      WINDOW_SHARE = 1 / 8.0
      MAX_WINDOW = 10

      # `asking` is for each Watcher.
      def initialize(pid, console, every:, samples:, **asking)
        require_relative "watch/subject"
        @pid = pid
        @target = AgentLink::Target.new(pid, attach: asking[:attach])
        @console = console
        @every = every
        @samples = samples
        @subjects = Hash.new { |all, one| all[one] = Subject.new(one, parent: one == pid, every:, **asking) }
        @round = 0
      end

      def report
        collect
        conclude([])
      rescue Interrupt, SnapshotError, CapabilityError => e
        raise if @subjects.values.none?(&:comparable?)

        reason = e.is_a?(Interrupt) ? "it was interrupted" : e.message
        conclude(["The run ended after #{@round} of #{@samples} captures: #{reason.chomp(".")}."])
      end

      private

      def collect
        until @round == @samples
          visit_all
          @round += 1
        end
        raise SnapshotError, "no process under #{@pid} was captured twice" if @subjects.values.none?(&:comparable?)

        @console.progress("analysing")
      ensure
        @subjects.each_value(&:close)
      end

      def alone? = @subjects.keys.all?(@pid)

      # Workers come and go, so each round looks for them again. Nothing says which process does the work.
      def visit_all
        descendants = @target.descendants
        return visit(@subjects[@pid], 1) if descendants.empty? && alone?

        visit_family([*(@pid if @target.reachable?), *descendants])
      end

      # One process's failure ends the run only if none has answered yet.
      def visit_family(pids)
        idle_until(Clock.now + @every) if pids.empty?
        failures = pids.filter_map { |pid| @subjects[pid].attempt { |subject| visit(subject, pids.size) } }
        raise failures.first if failures.any? && @subjects.values.none?(&:captured?)
      end

      # The workers' windows follow one another, so only one worker is slowed at a time.
      def visit(subject, count)
        window = subject.lines? && @subjects.values.any?(&:captured?) ? window_among(count) : 0
        idle_until(subject.due - window)
        subject.record if window.positive?
        wait_until(Clock.now + window)
        @console.progress("capture #{@round + 1} of #{@samples}#{" of #{subject.name}" unless alone?}")
        subject.capture
      end

      def window_among(count) = [@every * WINDOW_SHARE, @every.fdiv(count), MAX_WINDOW].min

      def idle_until(due) = count_down(due, "waiting")
      def wait_until(due) = count_down(due, "recording lines")

      def count_down(due, activity)
        while (left = due - Clock.now).positive?
          @console.progress("#{@round} of #{@samples} captured; #{activity} for #{left.ceil} s; Ctrl-C reports now")
          sleep [left, 1].min
        end
      end

      def conclude(remarks)
        return @subjects[@pid].report({ pid: @pid }, remarks) if alone?

        reports = @subjects.values.select(&:captured?).to_h { |subject| [subject.name, subject.report] }
        Fleet.merge(reports, { pid: @pid }, remarks + @subjects.values.filter_map { _1.shortfall(@round) })
      end
    end
    private_constant :Watch
  end
end
