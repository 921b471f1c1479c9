# frozen_string_literal: true

module HeapScope
  # Says which process and thread a snapshot came from.
  module ProcessInfo
    THREAD_NAME = Thread.instance_method(:name)

    def self.current
      {
        pid: Process.pid, ppid: Process.ppid, engine: RUBY_ENGINE, ruby: RUBY_VERSION, platform: RUBY_PLATFORM,
        thread: THREAD_NAME.bind_call(Thread.current) || (Thread.main.equal?(Thread.current) ? "main" : "unnamed")
      }
    end
  end
  private_constant :ProcessInfo
end
