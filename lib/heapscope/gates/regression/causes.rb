# frozen_string_literal: true

module HeapScope
  module Regression
    # The lines and the gems in which one of an endpoint's figures rose. An edit moves the lines below it, and an
    # upgrade renames a gem's folder, so files are compared, without their versions.
    class Causes
      # A cause has at least one part in this many of the rise.
      PARTS = 5
      # Two estimates of one line differ by less than this share.
      ALIKE = 0.2

      # Each side is `{amount:, lines:, libraries:}`.
      def initialize(before, after)
        @before = before
        @after = after
        @rise = after[:amount] - before[:amount]
      end

      # `{site:, change:}` for each line, and then `{library:, change:}` for each gem whose code did that work.
      def to_a
        earlier, now = [@before, @after].map { |side| side[:lines].group_by { |site, _| file_of(site) } }
        files = risen(*[earlier, now].map { |side| side.transform_values { _1.sum(&:last) } })
        files.map { |file, change| { site: changed_line(earlier.fetch(file, []), now[file]), change: } } +
          risen(@before[:libraries], @after[:libraries]).map { |library, change| { library:, change: } }
      end

      private

      def file_of(site) = LibraryPaths.without_version(site).sub(/:\d+\z/, "")

      # Estimates from samples may add up to more than the exact rise.
      def risen(before, after)
        rises = after.map { |name, amount| [name, [amount - before.fetch(name, 0), @rise].min] }
        rises.select { |_, change| change * PARTS >= @rise }.sort_by { |name, change| [-change, name] }
      end

      # The largest line that none of the file's earlier lines accounts for.
      def changed_line(earlier, now)
        left = earlier.each_with_object(now.to_h) do |(_, amount), lines|
          site, nearest = lines.min_by { |_, other| (other - amount).abs }
          lines.delete(site) if lines.size > 1 && (nearest - amount).abs <= amount * ALIKE
        end
        left.max_by(&:last).first
      end
    end
  end
end
