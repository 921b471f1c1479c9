# frozen_string_literal: true

module HeapScope
  # Says which process and thread a snapshot came from.
  module ProcessInfo
    # The first word of its title. The rest may hold a job's arguments.
    def self.program
      title = Format.utf8($PROGRAM_NAME)
      (File.file?(title) ? File.basename(title) : title)[/\A[\w.-]{1,64}(?=:?(?:\s|\z))/].to_s
    end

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
