# frozen_string_literal: true

require_relative "features"
require_relative "side"

module Soak
  # The control's own trouble, which says nothing of heapscope.
  class ControlTrouble < StandardError; end

  # Gives the watched side and the control the same rounds of work and the same restarts, and compares what they do.
  class Run
    def initialize(plan, dir)
      @plan = plan
      @agents = { "HEAPSCOPE_AGENT_DIR" => File.join(dir, "agents") }
      @control = Side.new(File.join(dir, "control"), plan)
      @watched = watched(File.join(dir, "watched"), { "HEAPSCOPE_TRACE_WINDOW" => plan.interval.to_s, **@agents })
      @features = Features.new(@watched)
      @round = 0
    end

    # Gives a summary. However it ends, no process is left.
    def call(deadline)
      both(:start)
      summary = play_until(deadline)
      "#{@round} rounds\n#{summary}"
    rescue Trouble, ControlTrouble => e
      [@watched, @control].each(&:log_threads)
      sleep 2
      raise e.class, "In round #{@round}, #{e.message}"
    ensure
      Thread.handle_interrupt(Object => :never) { [@watched, @control].each(&:kill) }
      @operator&.stop
    end

    private

    def watched(dir, env)
      Side.new(dir, @plan, { "SOAK_WATCHED" => "1", "SOAK_RECORD_EVERY" => @plan.interval.to_s, **env })
    end

    def play_until(deadline)
      @operator = Operator.new(@watched, @agents, rest: @plan.interval - 3) { @features.count(_1) }
      play { @plan.restart_due?(@round) } while Soak.now < deadline
      play_overtime
      @operator.excusing { both(:finish) && @operator.stop }
      @features
    end

    # A slow machine gets longer for each feature to do its work.
    def play_overtime
      limit = Soak.now + (2 * STALL_LIMIT)
      until (idle = @features.idle).empty?
        raise Trouble, "these never did their work: #{idle.join(", ")}" if Soak.now > limit

        play { idle.any?(/restarts/) }
      end
    end

    # The block says whether a restart follows the round.
    def play
      round.each { @features.count("#{_1[:server]}: #{_1[:kind]}") }
      @operator.check
      restart(@plan.next_restart) if yield
    end

    # Gives its tasks.
    def round
      @round += 1
      tasks = @plan.tasks
      started = Soak.now
      both(:perform, tasks)
      sleep @plan.rest(Soak.now - started)
      tasks
    end

    def restart(kind)
      @operator.excusing { both(kind) }
      @features.count("restarts: #{kind}")
    end

    # The control's trouble comes first, because the watched side may have the same for the same reason.
    def both(step, *arguments)
      threads = [@control, @watched].map { |side| Soak.thread { side.public_send(step, *arguments) } }
      compare(of_control(threads.first), threads.last.value)
    ensure
      threads&.each(&:kill)
    end

    def of_control(thread)
      thread.value
    rescue Trouble => e
      raise ControlTrouble, "the control's #{e.message}"
    end

    # A step that has results gives them in a Hash.
    def compare(expected, actual)
      return true unless expected.is_a?(Hash)

      differences = expected.filter_map do |what, result|
        "#{what}\n  control: #{result}\n  watched: #{actual[what]}" unless actual[what] == result
      end
      differences.empty? or raise Trouble, "the results differ:\n#{differences.join("\n")}"
    end
  end
end
