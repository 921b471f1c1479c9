# frozen_string_literal: true

# A program that looks at the clock all the time, and answers SIGUSR1 with the longest that it could not.
ticker = <<~RUBY
  now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
  longest = 0
  trap("USR1") { puts longest; longest = 0 }
  $stdout.sync = true
  puts last = now.call
  loop { sleep 0.0001; longest = [longest, now.call - last].max; last = now.call }
RUBY

# Each pause covers the stops under ptrace and all that the guest does with the GVL, but for a capture.
probe(:pauses) do
  require "heapscope/production/attach"
  runs = Array.new(9) do
    IO.popen([RbConfig.ruby, "-e", ticker]) do |program|
      program.gets
      Array.new(2) do
        HeapScope.const_get(:Attach).connect(program.pid).then { _1.puts("hello") || _1.read }
        Process.kill(:USR1, program.pid)
        Float(program.gets)
      end
    ensure
      Process.kill(:KILL, program.pid)
    end
  end
  %i[first later].zip(runs.transpose.map { median(_1) }).to_h
end

report do
  measure(:pauses, on: :empty).each do |attach, seconds|
    check "longest pause in a #{attach} attach, in ms", seconds * 1000, target: 10
  end
end
