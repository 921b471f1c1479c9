# frozen_string_literal: true

require_relative "run"

module Soak
  # The same rounds, where the watched side's code has no heapscope, and `heapscope run` starts each of its servers.
  class Unedited < Run
    COMMAND = [RbConfig.ruby, File.expand_path("../../exe/heapscope", __dir__), "run"].freeze

    private

    def watched(dir, env)
      Side.new(dir, @plan, env) do |name|
        [*COMMAND, "--every", @plan.interval.to_s, "--dir", dir, "-o", File.join(dir, name, "report.json"), "--"]
      end
    end

    # It ends with a round that no restart follows, so that each server's last life has had work.
    def play_until(deadline)
      until @round >= Plan::RESTARTS.size && Soak.now >= deadline
        round
        both(@plan.next_restart) if @round <= Plan::RESTARTS.size || @plan.restart_due?(@round)
      end
      round
      both(:finish)
      [@watched.puma, @watched.sidekiq].map { summary(_1) }.join("\n")
    end

    def summary(service)
      report = JSON.parse(File.read(File.join(service.dir, "report.json")), symbolize_names: true)
      counts = { "processes with holders" => report[:processes].count { _1[:peak][:holders].any? },
                 "endpoints" => report.dig(:traces, :endpoints).to_a.size }
      raise Trouble, "the report of #{service.name} has no #{counts.key(0)}" if counts.value?(0)

      "  #{service.name}: #{counts.map { |what, count| "#{count} #{what}" }.join(", ")}"
    end
  end
end
