# frozen_string_literal: true

module HeapScope
  module Suite
    # Takes each forked worker's part to its parent, through a private folder that the parent then removes.
    class Handover
      def initialize
        base = [ENV.fetch("TMPDIR", ""), "/tmp"].find { |dir| File.directory?(dir) && File.writable?(dir) } || "."
        @stem = File.join(FilePath.expand(base), "heapscope-suite-#{Random.urandom(8).unpack1("H*")}")
        @file = nil
      end

      # A worker's file stays empty until it has finished.
      def announce
        folder = "#{@stem}-#{Process.ppid}"
        begin
          Dir.mkdir(folder, 0o700)
        rescue Errno::EEXIST
          raise unless File.lstat(folder).owned?
        end
        @file = AtomicFile.write(File.join(folder, Process.pid.to_s), "")
      end

      # Whether this process is a worker, or has had any.
      def used? = !@file.nil? || File.directory?(own_folder)

      def write(part) = AtomicFile.write(@file, NativeJson.generate(part.to_a))

      # The workers' parts, and the number of workers that left none.
      def collect
        folder = own_folder
        return [[], 0] unless File.directory?(folder) && File.lstat(folder).owned?

        texts = Dir.children(folder).sort.filter_map { |name| take(File.join(folder, name)) }
        Dir.rmdir(folder)
        [texts.reject(&:empty?).map { |text| Part.new(*NativeJson.parse(text)) }, texts.count(&:empty?)]
      end

      private

      def own_folder = "#{@stem}-#{Process.pid}"

      # A worker that was killed as it wrote leaves a hidden file too.
      def take(file)
        File.read(file, encoding: Encoding::UTF_8) unless File.basename(file).start_with?(".")
      ensure
        File.unlink(file)
      end
    end
  end
end
