# frozen_string_literal: true

module HeapScope
  # The recorder's folders, and what writes and reads them.
  module Records
    # One process's folder: its timeline, its captures, and a mark if it exited.
    class Record
      NAME = /\A.*-\d+-\d{8}T\d{9}Z\z/m
      CAPTURE = /\Acapture-(\d{1,9})\.heap\z/
      OWN_FILE = Regexp.union(CAPTURE, /\A(?:timeline|exited|\.heapscope-\h+\.tmp)\z/)
      # Captures are thinned to this many, and to these bytes for as long as that leaves enough for a trend.
      MOST_CAPTURES = 12
      MOST_BYTES = 25 << 20
      FEWEST_CAPTURES = 4

      attr_reader :path

      def self.name_for(host:, pid:, started_at:, **)
        [FileName.from(:host, "#{host}-#{pid}"), Time.at(started_at).utc.strftime("%Y%m%dT%H%M%S%LZ")].join("-")
      end

      def initialize(path)
        @path = path
        @count = 0
        @stride = 1
      end

      def timeline = File.join(path, "timeline")
      def exited? = File.exist?(exit_mark)
      def mark_exit = File.write(exit_mark, "")
      def unmark_exit = File.unlink(exit_mark)

      # Each one's path by its number, oldest first.
      def captures = names(CAPTURE).map { |name| [name[CAPTURE, 1].to_i, File.join(path, name)] }.sort.to_h

      def files = names(OWN_FILE).map { |name| File.join(path, name) }
      def bytes = size_of(files)

      # The block writes a saved heap to the file that it is given.
      def add_capture(&)
        AtomicFile.write(File.join(path, format("capture-%06d.heap", @count)), &)
        @count += 1
        thin
      end

      def remove_oldest_capture
        File.unlink(*captures.values.first(1))
      rescue SystemCallError
        nil # Its own process has thinned it away, or it is another user's.
      end

      def remove
        files.each { |file| File.unlink(file) }
        Dir.rmdir(path)
      rescue SystemCallError
        nil # Another worker is removing it, it is another user's, or it has a file that is not the recorder's.
      end

      private

      def exit_mark = File.join(path, "exited")
      def size_of(paths) = paths.sum { |file| File.size?(file) || 0 }

      def names(pattern)
        Dir.children(path).select { |name| name.b.match?(pattern) }
      rescue Errno::ENOENT, Errno::ENOTDIR, Errno::EACCES
        []
      end

      # It keeps every second capture, then every fourth and so on, and always the newest. So they span the process's
      # life, and are evenly spaced, as a trend needs.
      def thin
        all = captures
        @stride *= 2 while too_much?(kept(all, @stride)) && kept(all, @stride * 2).size >= FEWEST_CAPTURES
        (all.values - kept(all, @stride)).each { |file| File.unlink(file) }
      end

      def kept(all, stride) = all.select { |number, _| (number % stride).zero? || number == @count - 1 }.values
      def too_much?(paths) = paths.size > MOST_CAPTURES || size_of(paths) > MOST_BYTES
    end
  end
  private_constant :Records
end
