# frozen_string_literal: true

module HeapScope
  # Reads what Linux's /proc says of any process.
  module ProcFiles
    # Empty without /proc, once the process has gone, and if only its own user may read the file.
    def self.read(pid, name)
      File.binread("/proc/#{pid}/#{name}")
    rescue Errno::ENOENT, Errno::ESRCH, Errno::EACCES, Errno::EPERM
      ""
    end
  end
end
