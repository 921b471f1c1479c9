# frozen_string_literal: true

module HeapScope
  class Traces
    # Sidekiq server middleware that makes each job a trace, named for its class.
    class SidekiqMiddleware
      # Active Job runs every job through one worker class, and names the real one in "wrapped".
      def call(_worker, job, _queue, &)
        Tracing.request(Tracing.uncounted { (job["wrapped"] || job["class"]).to_s }, &)
      end
    end
  end
end
