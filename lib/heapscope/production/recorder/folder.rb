# frozen_string_literal: true

require_relative "record"

module HeapScope
  module Records
    # The folder that all workers share. It has a Record for each process, and is held under a size.
    class Folder
      MOST_BYTES = 500 << 20
      MOST_ENDED = 200
      # With this many records, a process that starts or has forked tidies, because the newest may not live to do so.
      CROWDED = 300
      # A process whose timeline is older than this many seconds has ended.
      SILENT_SECONDS = 60

      attr_reader :path

      def initialize(path)
        @path = path
      end

      # Starts the timeline in a new Record. `process` is the timeline's first line. A `young` process's record is
      # made a moment later, if it lives.
      def begin_record(young: false, **process)
        record = Record.new(File.join(path, Record.name_for(**process)))
        tidy_if_crowded unless young
        errno = Native::Timeline.start(record.timeline, process, young) or return record
        record.remove
        raise SystemCallError.new(nil, errno)
      end

      def tidy_if_crowded = (tidy if File.directory?(path) && records.size >= CROWDED)

      # Whether the block ran, which it does for one process at a time.
      def alone(&) = FileLock.try(path, "capture", &)

      # Removes the records that are worth least, and only then the captures of living processes.
      def tidy
        sizes = records.to_h { |record| [record, record.bytes] }
        living, ended = sizes.keys.partition { |record| living?(record) }
        remove_some(ended.sort_by { |record| worth(record) }, sizes)
        nil while full?(sizes) && shrink(living, sizes)
      end

      private

      def remove_some(ended, sizes)
        sizes.delete(ended.shift.tap(&:remove)) while ended.any? && (ended.size > MOST_ENDED || full?(sizes))
      end

      def records
        Dir.children(path).select { _1.b.match?(Record::NAME) }.map { Record.new(File.join(path, FilePath.of(_1))) }
      end

      def full?(sizes) = sizes.values.sum > MOST_BYTES
      def living?(record) = !record.exited? && Time.now.to_f - last_written(record) < SILENT_SECONDS

      # A clean exit with no capture has nothing to tell. Of the others, the oldest goes first.
      def worth(record) = [record.exited? && record.captures.empty? ? 0 : 1, last_written(record)]

      # A record that is being made has no timeline yet.
      def last_written(record)
        File.mtime(File.exist?(record.timeline) ? record.timeline : record.path).to_f
      rescue Errno::ENOENT, Errno::EACCES
        0
      end

      # Takes the oldest capture of the largest record, which leaves the others evenly spaced.
      def shrink(living, sizes)
        record = living.select { |it| it.captures.any? }.max_by(&sizes) or return false
        record.remove_oldest_capture
        sizes[record].then { |before| (sizes[record] = record.bytes) < before }
      end
    end
  end
end
