# frozen_string_literal: true

require "active_support/notifications"
require_relative "jobs"
require_relative "route"
require_relative "span_names"

module HeapScope
  module Tracing
    # Turns Rails' notifications into spans, and its jobs into traces. It keeps names only, so code can be reloaded.
    module RailsSpans
      # With `start` and `finish`, Active Support builds no event object and reads no clock for a subscriber.
      class Subscriber
        # Past this many names, the table starts afresh.
        MAX_NAMES = 5000

        # Where one field of the payload decides the name, `field` is its key, and names are remembered.
        def initialize(kind, field = nil)
          @kind = kind
          @field = field
          @names = {}
          @cached_names = {}
        end

        def start(event, _id, payload)
          known = names_for(payload)[payload[@field]] if @field && payload.is_a?(Hash)
          return unless known || Native::Request.traced?

          Native::Request.enter(known || Tracing.uncounted { name(event, payload) } || event, event)
        end

        def finish(event, _id, _payload) = Native::Request.leave(event)

        private

        def names_for(payload) = payload[:cached] ? @cached_names : @names

        def name(event, payload)
          Guard.run("Naming a span") do
            name = SpanNames.public_send(@kind, event, payload)
            names = names_for(payload)
            names.clear if names.size >= MAX_NAMES
            names[payload[@field]] = name if @field && (payload[@field] in String | nil)
            name
          end
        end
      end

      # From Rails 7.1, Active Support asks this first, and does no work for an event that nobody wants. Asking costs
      # more than it saves where every request is counted.
      class QuietSubscriber < Subscriber
        def silenced?(_event) = !Native::Request.traced?
      end

      # Also names the endpoint, traced or not. The action that renders an error page does not. A live action runs on
      # a thread of its own or of a pool, which has a copy of the request's fiber locals.
      class ActionSubscriber < Subscriber
        def start(event, _id, payload)
          Native::Request.join
          Tracing.uncounted { Guard.run("Naming an endpoint") { name_endpoint(event, payload) } }
          super
        end

        private

        def name_endpoint(event, payload)
          env = payload[:request]&.env
          route = env[Route::KEY] if env && !env["action_dispatch.exception"]
          return unless route

          route.action ||= SpanNames.action(event, payload)
          Native::Request.rename(route.action)
          Native::Flight.rename(route.action)
        end
      end

      # For Active Job.
      module Job
        def perform_now = Tracing.request(Jobs.name_of(self)) { super }
      end

      SPAN_SUBSCRIBER = RUBY_VERSION < "3.3" ? QuietSubscriber : Subscriber
      SUBSCRIBERS = {
        "render_template.action_view" => %i[template identifier], "render_layout.action_view" => %i[layout identifier],
        "render_partial.action_view" => %i[partial identifier], "sql.active_record" => %i[sql name],
        "render_collection.action_view" => %i[collection identifier],
        "instantiation.active_record" => %i[instantiation class_name], /\Acache_.+\.active_support\z/ => %i[cache]
      }.transform_values { |arguments| SPAN_SUBSCRIBER.new(*arguments) }
                    .merge("process_action.action_controller" => ActionSubscriber.new(:action)).freeze

      class << self
        # Call it as the app boots. From Rails 7.1, changing the subscribers while another thread instruments can
        # deadlock the notifier, so they stay for good. Only the first call does anything.
        def install
          return if @installed

          @installed = true
          Native::Request.prepare
          SUBSCRIBERS.each { |event, listener| ::ActiveSupport::Notifications.subscribe(event, listener) }
          Jobs.around_active_job(Job)
          Jobs.around_sidekiq(Traces::SidekiqMiddleware)
        end
      end
    end
  end
end
