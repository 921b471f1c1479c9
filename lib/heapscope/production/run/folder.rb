# frozen_string_literal: true

module HeapScope
  module Run
    # Where a run's processes leave their records, their traces and their findings.
    class Folder
      # A server may fork for each job, so only the findings with the largest peaks are kept.
      MOST_FINDINGS = 50

      attr_reader :path

      def initialize(path)
        @path = path
      end

      def records = File.join(path, "records")
      def traces = File.join(path, "traces")

      # Why some Ruby could not be watched, if one could not.
      def unwatched = File.join(path, "unwatched").then { Format.plain(File.binread(_1)) if File.file?(_1) }

      # Gives the new file, which takes the place of the `earlier` one. The names sort by the peak.
      def save(findings, earlier)
        name = format("%<bytes>015d-%<id>s.json", bytes: findings[:peak][:bytes], id: Random.urandom(4).unpack1("H*"))
        file = JsonOutput.save(File.join(path, "peaks", name), findings)
        remove(earlier) if earlier
        files.drop(MOST_FINDINGS).each { remove(_1) }
        file
      end

      # The largest peak first.
      def findings
        files.filter_map do |file|
          NativeJson.parse(File.binread(file))
        rescue Errno::ENOENT
          nil # A process that still runs has replaced it.
        end
      end

      private

      def files = FilePath.glob("peaks/*.json", path).sort.reverse

      def remove(file)
        File.unlink(file)
      rescue Errno::ENOENT
        nil # Another process has.
      end
    end
  end
end
