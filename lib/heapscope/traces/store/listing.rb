# frozen_string_literal: true

require_relative "trace_file"

module HeapScope
  module TraceStore
    # Lists folders of traces. It keeps each one's last list, so that it takes only the new names apart.
    class Listing
      def initialize
        @last = {}
      end

      # The visible JSON files directly in a folder.
      def of(folder)
        known = @last.fetch(folder, {})
        files = Dir.children(folder).sort.to_h { |name| [name, known[name] || file(folder, name)] }
        (@last[folder] = files.compact).values
      end

      private

      def file(folder, name)
        TraceFile.new(File.join(folder, FilePath.of(name))) if name.b.end_with?(".json") && !name.b.start_with?(".")
      end
    end
  end
end
