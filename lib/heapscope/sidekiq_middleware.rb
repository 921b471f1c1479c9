# frozen_string_literal: true

require_relative "base"
require_relative "integrations/spot_check"

module HeapScope
  # Sidekiq server middleware that measures a share of the jobs. It takes the options of Middleware.
  class SidekiqMiddleware
    # Sidekiq makes an instance for each job, so raising for a wrong option would fail every job. It is logged.
    def initialize(options = {})
      @check = Guard.run("Setting up SidekiqMiddleware") do
        SpotCheck.new(sample_rate: 0.05, **Arguments.hash!(:options, options).transform_keys(&:to_sym))
      end
    end

    def call(worker, job, queue, &work)
      return yield unless @check&.due?

      Tracing.uncounted { @check.run(->(_) { metadata(worker, job, queue) }, &work) }
    end

    private

    # Active Job runs every job through one worker class, and names the real one in "wrapped".
    def name(worker, job) = Format.utf8((job["wrapped"] || Format.module_name(worker.class)).to_s)

    def metadata(worker, job, queue)
      { kind: "sidekiq_job", worker: name(worker, job), queue: queue&.to_s, jid: job["jid"] }
    end
  end
end
