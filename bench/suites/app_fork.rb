# frozen_string_literal: true

require "tmpdir"
require_relative "../lockstep"

# How many children of each kind are timed, and the seconds of the one job that each runs before its `exit!`, as
# Resque's do. The job only waits, so the figure is the fork's.
children = { "ends at once" => [300, nil], "runs a job of 10 ms" => [200, 0.01], "runs a job of 300 ms" => [10, 0.3] }
# The recorder's hook for an Active Job.
as_flight = ->(seconds) { HeapScope.const_get(:Native)::Flight.run("Job", true) { sleep seconds } }

# The CPU seconds that this process and its reaped children have used.
used = -> { Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + Process.times.then { _1.cutime + _1.cstime } }

forker = lambda do |job, name|
  count, seconds = children.fetch(name)
  before = used.call
  count.times { Process.wait(fork { seconds&.then(&job).then { exit! } }) }
  (used.call - before) / count
end

# The folder is as full as that of a worker which has been forking for long, so its tidying is in the figures.
times = lambda do |&prepare|
  Dir.mktmpdir do |dir|
    File.chmod(0o777, dir)
    watched = lambda do
      prepare&.call
      HeapScope::Recorder.start(dir: File.join(dir, "records"))
      HeapScope::Agent.start
      250.times { Process.wait(fork { as_flight.call(0).then { exit! } }) }
      forker.curry[as_flight]
    end
    Bench::Lockstep.open({ watched:, plain: -> { forker.curry[method(:sleep)] } }) do |lockstep|
      lockstep.call(children.keys.first)
      children.keys.to_h { |name| [name, lockstep.call(name).transform_values { _1[:value] }] }
    end
  end
end

probe(:user) { times.call { Process::Sys.seteuid(65_534) if Process.euid.zero? } }
probe(:root) { times.call }

report do
  each_workload(%i[empty redmine]) do |workload|
    # In an empty process, a record's files alone cost about as much as a fork.
    [:user, *(:root if workload != :empty && Process.euid.zero?)].each do |who|
      measure(who, on: workload).first(workload == :empty ? 1 : children.size).each do |name, cpu|
        compare "#{workload}, as #{who}: a fork that #{name} / a plain one", cpu[:watched], cpu[:plain], target: 2
      end
    end
  end
end
