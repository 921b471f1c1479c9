# frozen_string_literal: true

require_relative "plan"

# `rake stress` sets the variables. Without them this is the short run that is part of the suite.
RSpec.describe "heapscope under stress" do
  seed = Integer(ENV.fetch("STRESS_SEED", 1))
  seconds = Float(ENV.fetch("STRESS_SECONDS", 4))
  control = ENV.key?("STRESS_CONTROL")

  # A crash, a wrong answer, an unexpected error or a leftover fails the round. So does a hang, at the time limit.
  def play(round)
    command = [*Subprocess::RUBY, File.join(__dir__, "round/main.rb"), JSON.generate(round)]
    # Not under TMPDIR, because the path of the agent's socket must be short.
    result = Dir.mktmpdir("stress", "/tmp") { |chdir| run_command(*command, chdir:, timeout: 300) }
    raise Subprocess::Failure, "#{command.join(" ")}\n#{result}" unless result.success? && result.stderr.empty?

    JSON.parse(result.stdout, symbolize_names: true)
  end

  def sum(one, other) = one.is_a?(Hash) ? one.merge(other) { |_, mine, theirs| sum(mine, theirs) } : one + other
  def list(counts) = counts.map { |name, count| "#{count} #{name}" }.join(", ")

  it "neither crashes nor hangs, answers exactly or says why not, and leaves nothing behind (seed #{seed})" do
    puts "Stress with seed #{seed} for #{seconds} s on Ruby #{RUBY_VERSION}#{", as a control" if control}"
    counts = StressPlan.rounds(seed, seconds).map { |round| play(round.merge(control:)) }.reduce { sum(_1, _2) }
    counts[:operations].each { |name, outcomes| puts "  #{name.to_s.ljust(20)}#{list(outcomes)}" }
    puts "  amid #{list(counts[:amid])}"

    expect(counts[:operations]).to all(satisfy("have run to its end") { |_, outcomes| outcomes[:done].positive? })
    expect(counts[:amid].select { |_, count| count.positive? }.keys)
      .to match_array(StressPlan::WAYS + StressPlan::DISTURBANCES)
  end
end
