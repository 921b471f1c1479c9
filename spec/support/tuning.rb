# frozen_string_literal: true

# A small server for `heapscope tune`, and a lab that needs none.
module Tuning
  SERVER = [RbConfig.ruby, "--disable-gems",
            File.expand_path("../heapscope/integrations/fixtures/tune/server.rb", __dir__)].freeze

  Trial = Struct.new(:pss_bytes, :cpu_seconds, :gc_ms, :p99_ms, :boot_seconds, :rise, :timeline, :requests, :wrong,
                     :gc_share)
  Survey = Struct.new(:puma, :workers, :connections, :notes, :remedies)

  # Each remedy multiplies PSS and CPU time by what `effects` has for its name, and a trial is off by up to `noise`.
  # An effect may also be :wrong, :fails or :interrupts.
  class MadeUpLab
    attr_reader :seconds_left, :log

    def initialize(effects, seed: 1, noise: 0.02, within: 900, rise: 0.0)
      @effects = effects
      @random = Random.new(seed)
      @noise = noise
      @rise = rise
      @seconds_left = @within = within
      @log = []
    end

    def program = "puma"
    def survey = Survey.new(true, 3, 9, [], Struct.new(:not_tried).new(["tcmalloc is not installed."]))
    def seconds_used = @within - seconds_left
    def seconds_for(_recipe, length = 1) = 3 + (12 * length)
    def fault(trial) = ("path 1 (/) was answered with another body" if trial.wrong)

    def run(recipe, length = 1)
      effects = recipe.remedies.map { @effects.fetch(_1.name) }
      spend(recipe, length, effects)
      truth = [[5e8, 10.0], *effects.grep(Array)].transpose.map { _1.reduce(:*) }
      pss, cpu = truth.map { _1 * (1 + @random.rand(-@noise..@noise)) }
      Trial.new(pss.round, cpu * length, 500, 80.0, 3.0, @rise, [[0.0, pss.round / 2], [12.0 * length, pss.round]], 100,
                effects.include?(:wrong), truth.last / 100)
    end

    private

    def spend(recipe, length, effects)
      lab = HeapScope.const_get(:Tune)::Lab
      @log << [recipe.name, length]
      raise Interrupt if effects.include?(:interrupts)
      raise lab::OutOfTime if (@seconds_left -= seconds_for(recipe, length)).negative?
      raise lab::Out, "the server exited with status 1" if effects.include?(:fails)
    end
  end

  def tune = HeapScope.const_get(:Tune)

  # "a+" is a longer form of "a", and names with the same first letter are of one group. Those with "g" trade time.
  def made_up_remedies(names)
    names.each_with_object({}) do |name, made|
      env = { name.sub("+", "_MORE").upcase => "1" }
      trades = name.start_with?("g")
      base = made[name.delete_suffix("+")]
      made[name] = base ? base.and(name, env:) : tune::Remedy.new(name:, group: name[0].to_sym, env:, trades:)
    end.values
  end

  # Gives the Outcome and the lab.
  def made_up_search(effects, **options)
    lab = MadeUpLab.new(effects, **options)
    [tune::Outcome.new(lab, tune::Search.new(lab, made_up_remedies(effects.keys)).tap(&:call)), lab]
  end

  def logged(kind) = File.readlines(ENV.fetch("LOG"), chomp: true).filter_map { _1[/\A#{kind} (.*)/, 1] }

  def survivors
    logged("pid").select do |pid|
      File.read("/proc/#{pid}/stat").match?(/\) [^ZX]/)
    rescue SystemCallError
      false
    end
  end
end
