# frozen_string_literal: true

module HeapScope
  module Tasks
    # The application beside the Rakefile: Rails, or whatever config.ru runs.
    module App
      RACKUP = "config.ru"
      LOCAL_HOST = "localhost"
      RELOADING = "Code reloading is on, and it and other development tools keep objects that production does not. " \
                  "For a true result, use RAILS_ENV=production or turn reloading off."

      class << self
        # Rails boots before its `environment` task, which would turn off the eager loading that a server has.
        def boot
          Tasks.guard("booting the app") do
            rails&.require_environment!
            keeping_eager_load { ::Rake::Task["environment"].invoke } if ::Rake::Task.task_defined?("environment")
          end
          stop_recording
        end

        def rails = (::Rails.application if defined?(::Rails.application))
        def rack? = !rails.nil? || File.file?(RACKUP)

        def rack
          raise BadInput, "PATHS and HAR need a Rails app or a #{RACKUP}, and #{here} has neither" unless rack?

          app = rails || Tasks.guard(RACKUP) { rackup }
          stop_recording
          app || raise(BadInput, "#{RACKUP} exited before it gave an app")
        end

        # Where requests claim to go, so that neither force_ssl nor host authorization turns them away.
        def origin(scheme, host)
          "#{scheme || (rails&.config&.force_ssl ? "https" : "http")}://#{host || allowed_host}"
        end

        def notes = rails && !rails.config.cache_classes ? [RELOADING] : []

        private

        def here = FilePath.of(Dir.pwd)

        # A task's work is no part of the app's real traffic.
        def stop_recording
          HeapScope.config.trace_dir = nil
          Recorder.stop unless HeapScope.autoload?(:Recorder)
        end

        # Even in a booted app, that task changes the setting, which Rails and gems go on reading.
        def keeping_eager_load
          config = rails&.config
          eager = config&.eager_load
          yield
          config&.eager_load = eager
        end

        # Nothing else may hold this app. The global names its contents, which would otherwise be listed under the task.
        # rubocop:disable Style/GlobalVars
        def rackup
          require "rack"
          $rack_app, = ::Rack::Builder.parse_file(FilePath.absolute(RACKUP)) unless defined?($rack_app)
          $rack_app
        end
        # rubocop:enable Style/GlobalVars

        def allowed_host
          rules = rails && rails.config.respond_to?(:hosts) ? Array(rails.config.hosts) : []
          return LOCAL_HOST if rules.empty?

          rules.grep(String).first&.delete_prefix(".") || matching_host(rules.grep(Regexp)) || LOCAL_HOST
        end

        # A pattern such as /.*\.example\.com/ is tried with a name spelled from its own source.
        def matching_host(patterns)
          spelled = patterns.filter_map { |pattern| pattern.source.gsub(/\\[Az]|\\/, "")[/[a-z\d-]+(\.[a-z\d-]+)+/i] }
          [LOCAL_HOST, *spelled, *spelled.map { |host| "www.#{host}" }].find do |host|
            patterns.any? { |pattern| /\A#{pattern}\z/.match?(host) }
          end
        end
      end
    end
  end
end
