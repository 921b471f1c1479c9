# frozen_string_literal: true

require "open3"

runs = Integer(ENV.fetch("GATE_RUNS", 100))
app = File.expand_path("../../spec/heapscope/gates/fixtures/sized_app", __dir__)
rake = [RbConfig.ruby, "-I", File.expand_path("../../lib", __dir__), "-S", "rake"]

# Each is 30% of one figure, and the runs take turns. A run counts as caught only if it names the cause.
regressions = {
  "COLOURS=13000" => /palette holds .*\n.*Palette::COLOURS/,
  "ROWS=2700" => %r{GET /list allocates .*\n.*config\.ru:\d},
  "BATCH=6500" => %r{GET /export peaks .*\n.*config\.ru:\d}
}

# Every run has a baseline of its own, so that both sides' noise is in the count.
trial = lambda do |env, change, cause|
  Dir.mktmpdir do |dir|
    task = ->(*words) { Open3.capture2e(env, *rake, *words, "BASELINE=#{dir}/baseline.json", chdir: app) }
    output, status = task.call("heapscope:baseline", "PATHS=/,/list,/export", "CYCLES=4")
    abort "No baseline was saved:\n#{output}" unless status.success?
    same, same_status = task.call("heapscope:check")
    worse, worse_status = task.call("heapscope:check", change)
    outcomes = [[same, same_status.success? && same.include?("Compared the heap and 3 endpoints")],
                [worse, worse_status.exitstatus == 1 && worse.match?(cause)]]
    outcomes.each { |text, right| puts text unless right }.map(&:last)
  end
end

report do
  { "no JIT" => nil, "YJIT" => "1" }.each do |name, yjit|
    env = { "RUBY_YJIT_ENABLE" => yjit }
    if yjit && !system(env, RbConfig.ruby, "-e", "exit RubyVM::YJIT.enabled?", err: File::NULL)
      next puts("  #{name}: skipped; this Ruby has none")
    end

    quiet, caught = regressions.cycle.first(runs).map { |change, cause| trial.call(env, change, cause) }.transpose
    check "#{name}: alarms between identical builds", quiet.count(false), target: 0, detail: "in #{runs} runs"
    check "#{name}: regressions of 30% that were missed", caught.count(false), target: 0, detail: "in #{runs} runs"
  end
end
