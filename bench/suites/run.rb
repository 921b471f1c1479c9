# frozen_string_literal: true

require_relative "../programs/programs"

programs = Bench::Programs
heapscope = ENV.fetch("HEAPSCOPE", File.expand_path("../../exe/heapscope", __dir__))
profiler = 'require "memory_profiler"; MemoryProfiler.report { begin; load ARGV.shift; rescue SystemExit; end }'

# The CPU seconds of a command with all that it starts, and whether it passed. Bash's `times` ends with its children's.
cpu = lambda do |command, folder, **limits|
  script = '"$@" >/dev/null 2>&1; echo $?; times'
  output = IO.popen(["bash", "-c", script, "bash", *command], chdir: folder, **limits, &:read)
  seconds = output.lines.last.scan(/(\d+)m([\d.]+)s/).sum { |minutes, rest| (minutes.to_i * 60) + rest.to_f }
  [seconds, output.start_with?("0\n")]
end
whole = ->(*given) { cpu.call(*given).then { |seconds, passed| passed ? seconds : abort("#{given.join(" ")} failed") } }

report do
  programs::COMMANDS.each do |name, (_, *arguments)|
    next puts("  #{name}: skipped; install it") unless (path = programs.path(name))

    folder = programs.prepare(name)
    plain = [RbConfig.ruby, path, *arguments]
    watched = [RbConfig.ruby, heapscope, "run", "-o", "run.json", "--", *plain]
    # Both run at once, because a machine's speed can drift by more than their difference.
    pairs = Array.new(3) { [watched, plain].map { |command| Thread.new { whole.call(command, folder) } }.map(&:value) }
    with, without = pairs.sort_by! { _1[0] / _1[1] }[1]
    compare("#{name}: CPU time inside heapscope run / plain", with, without, target: 1.3)
    peak = JSON.parse(File.read(File.join(folder, "run.json")), symbolize_names: true).dig(:processes, 0, :peak)
    puts "    the three ratios: #{pairs.map { (_1[0] / _1[1]).round(2) }.join(", ")}"
    holder, held = peak[:holders].first.values_at(:path, :bytes)
    puts "    a peak of #{peak[:bytes] >> 20} MB; #{holder} held #{held >> 20} MB"
    next unless ENV.key?("MEMORY_PROFILER")

    # It turns the GC off, so it may need more than the machine has.
    seconds, passed = cpu.call([RbConfig.ruby, "-e", profiler, path, *arguments], folder, rlimit_as: 8 << 30)
    puts "    memory_profiler: #{(seconds / without).round(1)}#{", and then it failed in 8 GB" unless passed}"
  end
end
