# frozen_string_literal: true

module HeapScope
  # Says which process and thread a snapshot came from.
  module ProcessInfo
    def self.current
      {
        pid: Process.pid, ppid: Process.ppid, engine: RUBY_ENGINE, ruby: RUBY_VERSION, platform: RUBY_PLATFORM,
        thread: Thread.current.name || (Thread.current == Thread.main ? "main" : "unnamed")
      }
    end
  end
  private_constant :ProcessInfo
end
