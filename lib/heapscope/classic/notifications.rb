# frozen_string_literal: true

module HeapScope
  # Counts the subscribers of ActiveSupport::Notifications. It subscribes to nothing itself.
  module Notifications
    # Reads the notifier's own tables, because asking it for an event's listeners would fill its caches.
    module Subscribers
      class << self
        # `[pattern, subscribers]` for each String, Regexp or nil that was subscribed to.
        def by_pattern
          return [] unless Notifications.available?

          notifier = ::ActiveSupport::Notifications.notifier
          named, others = %i[@string_subscribers @other_subscribers].map { |name| table(notifier, name) }
          named.keys.map { |name| [name, named.fetch(name, [])] } + others.dup.group_by { pattern_of(_1) }.to_a
        end

        def name(pattern) = pattern.is_a?(String) ? pattern : pattern&.inspect || "*"

        private

        def table(notifier, name)
          notifier.instance_variable_get(name) ||
            raise(CapabilityError, "cannot count subscribers: #{Format.opaque(notifier)} has no #{name}")
        end

        # A subscriber to everything has no pattern in Rails 6, and a matcher without one in Rails 7.
        def pattern_of(subscriber)
          matcher = subscriber.pattern if subscriber.respond_to?(:pattern)
          matcher.pattern if matcher.respond_to?(:pattern)
        end
      end
    end
    private_constant :Subscribers

    def self.available? = defined?(::ActiveSupport::Notifications) ? true : false

    # Keys are event names, Regexps as `inspect` writes them, and "*" for subscribers to everything.
    def self.subscriber_counts
      Subscribers.by_pattern.each_with_object({}) do |(pattern, subscribers), counts|
        name = Subscribers.name(pattern)
        counts[name] = counts.fetch(name, 0) + subscribers.size if subscribers.any?
      end
    end

    # Follows the number of subscribers for an event's name, for the names that a Regexp matches, or for nil: all.
    class GrowthProbe
      def initialize(pattern)
        Arguments.reject!(:pattern, "a String, a Regexp or nil", pattern) unless pattern in String | Regexp | nil
        @pattern = pattern
        @series = []
      end

      # Starts a new series with the count now.
      def start!
        @series = []
        sample!
        self
      end

      def sample! = Subscribers.by_pattern.sum { |pattern, list| count(pattern, list) }.tap { |sum| @series << sum }

      # `finding` is HS005 if the count keeps growing, and otherwise nil.
      def finish
        observation = { kind: :subscribers, subject: Format.utf8(Subscribers.name(@pattern)), series: @series }
        { series: @series.dup, trend: Growth.analyze(@series), finding: Survey.findings([observation]).first }
      end

      private

      def count(pattern, subscribers)
        return subscribers.size if @pattern.nil? || @pattern == pattern
        return subscribers.count { |subscriber| subscriber.subscribed_to?(@pattern) } if @pattern.is_a?(String)

        pattern.is_a?(String) && @pattern.match?(pattern) ? subscribers.size : 0
      end
    end
  end
end
