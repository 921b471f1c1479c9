# frozen_string_literal: true

require_relative "meter"

module Bench
  # Forks one process for each variant of a job, and runs them at once on one core. The scheduler then
  # interleaves them every few milliseconds, so a change in the machine's speed reaches them all alike.
  class Lockstep
    include Meter

    # Each variant is called once in its own process, and gives the job, which takes a String.
    def self.open(variants, with_gc: false)
      lockstep = new(variants, with_gc)
      yield lockstep
    ensure
      lockstep&.close
    end

    # The ratio of one variant's summed time to another's, with its standard error from the spread between rounds.
    def self.ratio(rounds, name, base_name)
      times, bases = [name, base_name].map { |key| rounds.map { |round| round.sum { |turn| turn[key][:seconds] } } }
      value = times.sum / bases.sum
      { value:, error: Math.sqrt(times.zip(bases).sum { |time, base| (time - (value * base))**2 }) / bases.sum }
    end

    def initialize(variants, with_gc)
      @with_gc = with_gc
      @random = Random.new(1)
      @pipes = {}
      pin
      variants.each { |name, variant| @pipes[name] = IO.popen("-", "r+") || serve(variant) }
    end

    # Variant => `{seconds:, value:}`. The order is random, so that none always follows another.
    def call(argument)
      @pipes.values.shuffle(random: @random).each { |pipe| pipe.puts(argument) }
      @pipes.transform_values { |pipe| JSON.parse(pipe.readline, symbolize_names: true) }
    end

    def close = @pipes.each_value(&:close)

    private

    def pin
      core = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\d+)/, 1]
      system("taskset", "-pc", core, Process.pid.to_s, out: File::NULL, exception: true)
    end

    # GC time is usually left out: one major GC more or less would outweigh what is being measured.
    def serve(variant)
      @pipes.each_value(&:close)
      job = variant.call
      $stdin.each_line(chomp: true) do |argument|
        value = nil
        gc_nanos = GC.total_time
        seconds = cpu_time { value = job.call(argument) } - (@with_gc ? 0 : (GC.total_time - gc_nanos) / 1e9)
        $stdout.syswrite("#{JSON.generate(seconds:, value:)}\n")
      end
      exit!(true)
    end
  end
end
