# frozen_string_literal: true

module Bench
  # The instruments that a probe uses on its own process.
  module Meter
    private

    # The median seconds of each job, by default of CPU time. The jobs take turns, so that a change in the machine's
    # load reaches them all. An untimed GC before each turn keeps one job's garbage out of the next one's time.
    def median_times(rounds: 7, clock: Process::CLOCK_PROCESS_CPUTIME_ID, **jobs)
      samples = Array.new(rounds) do
        jobs.transform_values do |job|
          GC.start
          time_on(clock, &job)
        end
      end
      jobs.keys.to_h { |name| [name, median(samples.map { |sample| sample[name] })] }
    end

    def median(values) = values.sort[values.size / 2]

    # User and system time, on all threads.
    def cpu_time(&) = time_on(Process::CLOCK_PROCESS_CPUTIME_ID, &)

    def time_on(clock)
      start = Process.clock_gettime(clock)
      yield
      Process.clock_gettime(clock) - start
    end

    def peak_bytes_per_object(&)
      GC.start
      objects = GC.stat(:heap_live_slots)
      peak_bytes(&).fdiv(objects)
    end

    # How far RSS rises during the block. Linux only.
    def peak_bytes
      File.write("/proc/self/clear_refs", "5") # Resets VmHWM to the present RSS.
      before = status_bytes("VmRSS")
      yield
      status_bytes("VmHWM") - before
    end

    def status_bytes(field) = Integer(File.read("/proc/self/status")[/^#{field}:\s*(\d+)/, 1]) * 1024
  end
end
