# frozen_string_literal: true

require_relative "recorder/recording"
require_relative "service"

module HeapScope
  # Keeps a record on disk of this process's memory, from which `heapscope postmortem` tells why it grew. See
  # docs/production.md.
  #
  #   HeapScope::Recorder.start(dir: "log/heapscope", rss_limit: 2 * 1024**3)
  module Recorder
    @service = Service.new("recorder", Records::Recording)

    class << self
      # Records this process, and each that it forks. `every` is in seconds, and `rss_limit` in bytes. False if it
      # already records with these settings. A folder that cannot be written is a warning, and is tried again.
      def start(dir:, every: 600, rss_limit: nil)
        Arguments.reject!(:every, "a number above 0", every) unless Arguments.number!(:every, every).positive?
        rss_limit &&= Arguments.number!(:rss_limit, rss_limit, min: 1, max: 2**48).to_i
        @service.start(FilePath.expand(Arguments.path!(:dir, dir)), every.to_f, rss_limit)
      end

      # Ends the record as a clean exit would. False if there was no recorder.
      def stop = @service.stop
    end
  end
end
