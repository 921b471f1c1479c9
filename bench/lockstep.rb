# frozen_string_literal: true

require_relative "meter"

module Bench
  # Forks one process for each variant of a job, and has them take turns. It compares variants that cannot share a
  # process, under the same load from the rest of the machine.
  class Lockstep
    include Meter

    # Each variant is called once in its own process, and gives the job, which takes a String.
    def self.open(variants)
      lockstep = new(variants)
      yield lockstep
    ensure
      lockstep&.close
    end

    def initialize(variants)
      @random = Random.new(1)
      @pipes = {}
      variants.each { |name, variant| @pipes[name] = IO.popen("-", "r+") || serve(variant) }
    end

    # Variant => `{seconds:, value:}`. The order is random, so that none always follows another.
    def call(argument)
      @pipes.to_a.shuffle(random: @random).to_h.transform_values do |pipe|
        pipe.puts(argument)
        JSON.parse(pipe.readline, symbolize_names: true)
      end
    end

    def close = @pipes.each_value(&:close)

    private

    # GC time is left out: one major GC more or less would outweigh what is being measured.
    def serve(variant)
      @pipes.each_value(&:close)
      job = variant.call
      $stdin.each_line(chomp: true) do |argument|
        value = nil
        gc_nanos = GC.total_time
        seconds = cpu_time { value = job.call(argument) } - ((GC.total_time - gc_nanos) / 1e9)
        $stdout.syswrite("#{JSON.generate(seconds:, value:)}\n")
      end
      exit!(true)
    end
  end
end
