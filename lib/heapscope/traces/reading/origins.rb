# frozen_string_literal: true

module HeapScope
  class Traces
    # The files that some traces were summed from. A window's name is unique, and an hour lists the windows that it
    # replaces, so names tell which requests two folders both have.
    class Origins
      def initialize
        @windows = {}
      end

      def add(file, replaced)
        @windows[file] = replaced.empty? ? [file.name] : replaced if file.own?
      end

      # The sum of the windows that both have. Either side may have merged them since, so it reads whichever has them.
      def shared_with(other)
        left = (names & other.names).to_h { |name| [name, true] }
        [*other.windows, *windows].each_with_object(Native::Totals.new) do |(file, names), sum|
          names.each { |name| left.delete(name) } if names.all? { |name| left.key?(name) } && add_to(sum, file)
        end
      end

      protected

      attr_reader :windows

      def names = windows.values.flatten

      private

      def add_to(sum, file)
        file.read { |totals| sum.merge!(totals) || true }
      rescue InvalidReportError
        false # It has gone since, and the other side has a copy.
      end
    end
    private_constant :Origins
  end
end
