# frozen_string_literal: true

module HeapScope
  # Lets one thread or process at a time read, change and replace a file.
  module FileLock
    PAUSE_SECONDS = 0.02

    class << self
      # The lock is on a hidden file beside it, because the file itself is replaced by each write.
      def hold(path)
        AtomicFile.make_folder(File.dirname(path))
        folder, name = File.split(File.realdirpath(FilePath.absolute(path)))
        with_lock_file(folder, name) do |lock|
          lock.flock(File::LOCK_EX)
          yield
        end
      end

      # Whether the block ran. It gives up, so that a process that is stopped while it holds the lock cannot keep the
      # others from exiting.
      def try(folder, name, tries: 1)
        with_lock_file(folder, name) do |lock|
          tries.times do |attempt|
            sleep(PAUSE_SECONDS) if attempt.positive?
            next unless lock.flock(File::LOCK_EX | File::LOCK_NB)

            yield
            return true
          end
          false
        end
      end

      private

      def with_lock_file(folder, name)
        path = File.join(folder, ".#{name}.lock")
        # Another user's lock file can still be locked, except on NFS.
        File.open(path, File.exist?(path) && !File.writable?(path) ? File::RDONLY : File::RDWR | File::CREAT) do |lock|
          yield lock
        ensure
          # Closing is not enough: a child forked meanwhile shares the lock.
          lock.flock(File::LOCK_UN)
        end
      end
    end
  end
end
