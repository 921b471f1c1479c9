# frozen_string_literal: true

module Bench
  # The instruments that a probe uses on its own process.
  module Meter
    private

    # The median CPU seconds of each job. The jobs take turns, so that a change in the machine's load reaches them all.
    # An untimed GC before each turn keeps one job's garbage out of the next one's time.
    def median_times(rounds: 7, **jobs)
      samples = Array.new(rounds) do
        jobs.transform_values do |job|
          GC.start
          cpu_time(&job)
        end
      end
      jobs.keys.to_h { |name| [name, median(samples.map { |sample| sample[name] })] }
    end

    def median(values) = values.sort[values.size / 2]

    # User and system time, on all threads.
    def cpu_time
      start = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
      yield
      Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - start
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
