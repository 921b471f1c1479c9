# frozen_string_literal: true

require_relative "file_sum"
require_relative "listing"

module HeapScope
  module TraceStore
    # Merges each old hour's windows into one file, and removes the oldest hours. It touches only the files whose names
    # heapscope gave. It may be killed at any point: an hour is on disk, with the list of its windows, before any of
    # them goes, and a later run removes those that are listed without adding them again.
    class Housekeeper
      # Both are counted from the end of an hour.
      MERGE_AFTER = TraceFile::HOUR
      REMOVE_AFTER = 14 * 24 * TraceFile::HOUR
      # This bounds the list in a merged file. An hour with more windows becomes several files.
      MAX_WINDOWS = 5000
      # What AtomicFile leaves when its process is killed.
      TEMPORARY = /\A\.heapscope-\h{16}\.tmp\z/

      def initialize(folder)
        @folder = folder
      end

      # Does nothing while another process is at it.
      def tidy(merge:)
        return unless File.directory?(@folder)

        FileLock.try(@folder, "heapscope-tidy") do
          remove_temporaries
          expired, kept = Listing.new.of(@folder).select(&:own?).partition { |file| age(file) >= REMOVE_AFTER }
          remove(expired.partition(&:merged?).reverse.flatten)
          merge_old(kept) if merge
        end
      end

      private

      def age(file) = Time.now.to_i - file.hour - TraceFile::HOUR

      def merge_old(files)
        files.select { |file| age(file) >= MERGE_AFTER }.group_by { [_1.hour, _1.mark] }.each do |(hour, _), of_hour|
          merge_hour(hour, *of_hour.partition(&:merged?)) unless of_hour.all?(&:merged?)
        end
      end

      def merge_hour(hour, merged, windows)
        listed = merged.map { |file| replaced_by(file) }
        return unless listed.all? # Which windows are in an unreadable hour is not known.

        names = listed.flatten.to_h { |name| [name, true] }
        left_over, fresh = windows.partition { |window| names.key?(window.name) }
        remove(left_over)
        fresh.each_slice(MAX_WINDOWS) { |slice| replace(hour, slice) }
      end

      # It starts no thread, since each would leave an arena of the allocator in the worker.
      def replace(hour, windows)
        sum = Native::Totals.new
        added = FileSum.add_all(windows, sum, in_parallel: false) { |window, error| pass_over(window, error) }
        return if added.empty?

        TraceFile.write_hour(@folder, hour, sum, added)
        File.open(@folder, &:fsync) # A power cut must not keep the removals and undo the write.
        remove(added)
      ensure
        sum&.clear
      end

      def replaced_by(file)
        file.read { |_, replaced| replaced }
      rescue InvalidReportError => e
        pass_over(file, e)
        nil
      end

      # An unreadable file stays until it expires, and `Traces.load` warns of it.
      def pass_over(file, error) = Guard.log(:debug, "#{file.path} was not merged: #{error.message}")

      def remove(files) = files.each { |file| unlink(file.path) }

      def remove_temporaries
        Dir.children(@folder).select { |name| name.b.match?(TEMPORARY) }.each do |name|
          path = File.join(@folder, name)
          unlink(path) if Time.now - File.mtime(path) > 24 * TraceFile::HOUR
        rescue Errno::ENOENT
          next # Its writer has just finished.
        end
      end

      def unlink(path)
        File.unlink(path) if File.file?(path)
      end
    end
  end
end
