# frozen_string_literal: true

require "fileutils"

module HeapScope
  # Lets one thread or process at a time read, change and replace a file.
  module FileLock
    # The lock is on a hidden file beside it, because the file itself is replaced by each write.
    def self.hold(path)
      FileUtils.mkdir_p(File.dirname(path))
      folder, name = File.split(File.realdirpath(path))
      File.open(File.join(folder, ".#{name}.lock"), File::RDWR | File::CREAT) do |lock|
        lock.flock(File::LOCK_EX)
        yield
      ensure
        # Closing is not enough: a child forked meanwhile shares the lock.
        lock.flock(File::LOCK_UN)
      end
    end
  end
end
