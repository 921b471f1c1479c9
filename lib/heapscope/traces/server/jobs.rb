# frozen_string_literal: true

require_relative "framework"

module HeapScope
  module Tracing
    # Gets around the jobs of Active Job and Sidekiq, and names each for its class.
    module Jobs
      class << self
        def name_of(job) = Tracing.uncounted { job.class.name || "(anonymous job)" }

        # Active Job runs every job through one of Sidekiq's worker classes, and names the real one in "wrapped".
        def name_in(payload) = Tracing.uncounted { (payload["wrapped"] || payload["class"]).to_s }

        # `wrapper` has `perform_now`. A notification cannot wrap the job in a block, and a callback would miss the
        # loading of its arguments.
        def around_active_job(wrapper) = Framework.wrap(:active_job, :perform_now, wrapper)

        def around_sidekiq(middleware)
          return unless defined?(::Sidekiq.configure_server)

          ::Sidekiq.configure_server do |sidekiq|
            sidekiq.server_middleware { |chain| chain.prepend(middleware) }
            own_chains(sidekiq).each { |chain| chain.prepend(middleware) }
          end
        end

        private

        # From Sidekiq 7, a capsule copies the chain when it is first asked for it. So asking here would lose it the
        # middleware that the app adds later.
        def own_chains(sidekiq)
          return [] unless sidekiq.respond_to?(:capsules)

          sidekiq.capsules.values.filter_map { |capsule| capsule.instance_variable_get(:@server_chain) }
        end
      end
    end
  end
end
