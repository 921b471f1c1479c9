# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Shows what a running process and its descendants take, and where that memory is.
      class MemoryCommand < Command
        include LiveProcess

        command "memory", "Show what a running process and its workers take, and where that memory is.",
                arguments: "PID"
        answers "A running server is big, and you do not know where the memory is."
        example "4242", "Show a process, or a master and its workers, by its pid."
        example "4242 --attach", "Also look inside processes that never loaded heapscope."
        takes LiveProcess::OPTIONS

        def call(word)
          require_relative "../../production/footprint/account"
          @pid = PID.convert(word)
          @outside = AgentLink::Target.new(@pid).then { _1.outside || _1.check_process }
          @account = Footprint::Account.new(@pid)
          ask
          facts = { pid: @pid, **own_facts, **@account.to_h }
          show(facts) { Layout.text(*(family? ? family(facts) : alone(facts)), notes) }
          conclude
        end

        private

        def family? = @account.pids.size > 1
        def inside = @account.insides[@pid]

        # If none can be asked, the one that was named says why not.
        def asked
          pids = @account.pids.select { AgentLink::Target.new(_1, attach: options[:attach]).reachable? }
          pids.empty? ? [@pid] : pids
        end

        def ask
          asked.each do |pid|
            console.progress("asking process #{pid}")
            @account.ask(pid, **asking)
          end
          ask_master(@account.forked_from) if @account.forked_from && @account.insides.any?
          error = (@outside ? failures : @account.errors)[@pid]
          raise error if error && !family?
        end

        # It was not named, so it is never attached to.
        def ask_master(pid)
          @account.ask(pid, **asking, attach: false) if AgentLink::Target.new(pid).reachable?
        end

        # A process that is another user's still shows its RSS, which is all that was asked for without --attach.
        def failures
          @account.errors.reject { _2.is_a?(AgentLink::NoAgent) || (_2.is_a?(AgentLink::Foreign) && !options[:attach]) }
        end

        # A worker may end or be busy at any time, so one that fails beside others is no failure of the command.
        def conclude
          failures.each_value { console.error(_1.message) }
          failures.key?(@pid) || (failures.any? && @account.insides.empty?) ? EXIT_CAPABILITY : EXIT_OK
        end

        def own_facts
          return @outside.to_h unless inside

          { **Memory.new(inside.figures).to_h, pause_ms: (inside.pause_seconds * 1000).round(1) }
        end

        def alone(facts)
          first, *rest = inside ? detail(@pid, facts) : [@outside.lines]
          [first, FootprintText.new(facts).alone, *rest]
        end

        # A family may have no workers, as a shell and the one Ruby that it started do not.
        def family(facts)
          answered = facts[:processes].select { @account.insides.key?(_1[:pid]) }
          workers = answered.select { _1[:role] == :worker && _1[:parts] }
          overview = FootprintText.new(facts).family
          return overview + PrivateParts.new(workers).workers if workers.any?

          pid = answered.max_by { _1[:pss_bytes] }&.fetch(:pid) or return overview
          (headline, *table), *rest = detail(pid, facts)
          [*overview, ["In process #{pid}, #{headline}", *table], *rest]
        end

        def detail(pid, facts)
          figures = @account.insides[pid].figures
          process = facts[:processes].find { _1[:pid] == pid }
          return [MemoryParts.new(figures).lines] unless process&.fetch(:parts)

          parts = PrivateParts.new([process])
          facts[:forked_from] ? [MemoryParts.new(figures).table, *parts.workers] : parts.alone(figures)
        end

        def notes
          gaps = @account.insides.values.filter_map(&:gap).uniq
          steps = @account.errors.values.grep(AgentLink::NoAgent).map do |error|
            "Process #{error.pid} #{AgentLink::NoAgent::WORDS}. #{error.next_step(["memory", @pid])}"
          end
          steps + gaps.map { "Objects are not divided by library: #{_1}." } + holders_step
        end

        def holders_step
          pid, = @account.insides.max_by { |_, answer| answer.figures[:parts][:ruby_objects] }
          return [] unless pid

          ["To see what holds the objects, run:",
           "  heapscope capture #{pid} -o app.heap#{" --attach" if options[:attach]} && heapscope heap app.heap"]
        end
      end
    end
  end
end
