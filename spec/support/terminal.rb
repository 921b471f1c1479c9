# frozen_string_literal: true

require "pty"

# Runs programs on a pseudo-terminal.
module Terminal
  # All that the command wrote.
  def self.screen(*command, env: {}, **options)
    shown = +""
    PTY.spawn({ **env, "TERM" => "xterm" }, *command, **options) do |output, _, pid|
      loop { shown << output.readpartial(4096) }
    rescue Errno::EIO, EOFError
      Process.wait(pid)
    end
    shown
  end
end
