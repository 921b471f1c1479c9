# frozen_string_literal: true

require_relative "../store/file_sum"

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
        [other.windows, windows].each_with_object(Native::Totals.new) do |files, sum|
          TraceStore::FileSum.add_all(within(left.dup, files), sum).each { |file| files[file].each { left.delete(_1) } }
        end
      end

      protected

      attr_reader :windows

      def names = windows.values.flatten

      private

      # The files that have only windows of `left`, and no window twice.
      def within(left, files)
        files.select { |_, names| names.all? { left.key?(_1) } && names.each { left.delete(_1) } }.keys
      end
    end
    private_constant :Origins
  end
end
