# frozen_string_literal: true

require "rails/railtie"
require "active_support/ordered_options"

module HeapScope
  # Gives a Rails app the rake tasks and `config.heapscope`.
  class Railtie < ::Rails::Railtie
    # The settings that only Rails has.
    SWITCHES = %i[traces agent record_dir record_every record_rss_limit].freeze

    config.heapscope = ActiveSupport::OrderedOptions.new

    rake_tasks { require_relative "rake" }

    # Settings are applied before config/initializers, which may use them, and again for those that it sets.
    # An initializer with `after:` would do it in one step, but would reorder other gems' initializers.
    initializer "heapscope.settings" do |app|
      HeapScope.config.rails = true
      early = app.config.heapscope.to_h.dup
      apply(early)
      app.config.after_initialize { apply((app.config.heapscope.to_a - early.to_a).to_h) }
    end

    # An agent or a recorder that cannot start is no reason for the app not to boot.
    config.after_initialize do |app|
      settings = app.config.heapscope
      Guard.run("starting the agent") { Agent.start } if settings.agent
      next unless settings.record_dir.present?

      Guard.run("starting the recorder") do
        Recorder.start(dir: FilePath.expand(settings.record_dir, app.root),
                       **{ every: settings.record_every, rss_limit: settings.record_rss_limit }.compact)
      end
    end

    # The app's own initializers run after config/initializers, and before its middleware is built.
    config.before_configuration do
      ::Rails::Application.initializer "heapscope.traces" do |app|
        next unless app.config.heapscope.traces

        app.config.middleware.insert_before(0, Traces::Middleware)
        Tracing::RailsSpans.install
      end
    end

    private

    def apply(settings)
      settings.except(*SWITCHES).each do |name, value|
        next HeapScope.config.public_send(:"#{name}=", value) if HeapScope.config.respond_to?(:"#{name}=")

        HeapScope.config.log(:warn, "config.heapscope.#{name} is not a setting, and has no effect.#{nearest(name)}")
      end
    end

    def nearest(name)
      names = Config.public_instance_methods(false).grep(/=\z/).map { |writer| writer.name.chop }
      found = Spelling.likely(name.to_s, names + SWITCHES.map(&:name))
      " Did you mean #{found}?" if found
    end
  end
  private_constant :Railtie
end
