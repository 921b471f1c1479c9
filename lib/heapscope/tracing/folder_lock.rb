# frozen_string_literal: true

module HeapScope
  module Tracing
    # Gives a job in `trace_dir` to one process at a time. Unlike FileLock it gives up, so that a process that is
    # stopped while it holds the lock cannot keep the others from exiting.
    module FolderLock
      PAUSE_SECONDS = 0.02

      # Whether the block ran.
      def self.try(folder, job, tries: 1)
        File.open(File.join(folder, ".heapscope-#{job}.lock"), File::RDWR | File::CREAT) do |lock|
          tries.times do |attempt|
            sleep(PAUSE_SECONDS) if attempt.positive?
            next unless lock.flock(File::LOCK_EX | File::LOCK_NB)

            yield
            return true
          end
          false
        ensure
          # Closing is not enough: a child forked meanwhile shares the lock.
          lock.flock(File::LOCK_UN)
        end
      end
    end
  end
end
