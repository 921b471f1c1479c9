# frozen_string_literal: true

module HeapScope
  module Records
    # The tightest memory limit of this process's cgroups, at one moment.
    class Container
      # While a child lives, the kernel copies each page that the worker changes. A busy one changes about this share.
      COPIED_SHARE = 1.0 / 3

      # Nil if there is no limit. Finding the cgroups reads the list of mounts, so whoever looks often keeps them.
      def self.now(cgroups = Native::Cgroups.new) = cgroups.container&.then { |limit, spare| new(limit, spare) }

      attr_reader :limit

      # `spare` is what the child of an idle worker would leave.
      def initialize(limit, spare)
        @limit = limit
        @spare = spare
      end

      # Whether a child fits, and that of a busy worker of this size soon will not.
      def closing?(rss) = !@spare.negative? && share_left(rss) < 0.05
      def roomy?(rss) = share_left(rss) >= 0.15

      private

      def share_left(rss) = (@spare - (rss * COPIED_SHARE)) / @limit
    end
  end
end
