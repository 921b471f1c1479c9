# frozen_string_literal: true

require_relative "../programs/programs"

programs = Bench::Programs
heapscope = ENV.fetch("HEAPSCOPE", File.expand_path("../../exe/heapscope", __dir__))
profiler = 'require "memory_profiler"; MemoryProfiler.report { begin; load ARGV.shift; rescue SystemExit; end }'

# The CPU seconds of a command and of all that it starts. Bash's `times` ends with those of its children.
cpu = lambda do |command, folder|
  output = IO.popen(["bash", "-c", '"$@" >/dev/null 2>&1 && times', "bash", *command], chdir: folder, &:read)
  abort "#{command.join(" ")} failed in #{folder}" if output.empty?
  output.lines.last.scan(/(\d+)m([\d.]+)s/).sum { |minutes, seconds| (minutes.to_i * 60) + seconds.to_f }
end

report do
  programs::COMMANDS.each do |name, (_, *arguments)|
    next puts("  #{name}: skipped; install it") unless (path = programs.path(name))

    folder = programs.prepare(name)
    plain = [RbConfig.ruby, path, *arguments]
    watched = [RbConfig.ruby, heapscope, "run", "-o", "run.json", "--", *plain]
    # Both run at once, because a machine's speed can drift by more than their difference.
    pairs = Array.new(3) { [watched, plain].map { |command| Thread.new { cpu.call(command, folder) } }.map(&:value) }
    with, without = pairs.sort_by { _1[0] / _1[1] }[1]
    compare("#{name}: CPU time inside heapscope run / plain", with, without, target: 1.3)
    peak = JSON.parse(File.read(File.join(folder, "run.json")), symbolize_names: true).dig(:processes, 0, :peak)
    puts "    a peak of #{peak[:bytes] >> 20} MB; #{peak[:holders][0][:path]} held #{peak[:holders][0][:bytes] >> 20} MB"
    next unless ENV.key?("MEMORY_PROFILER")

    puts format("    memory_profiler: %.1f", cpu.call([RbConfig.ruby, "-e", profiler, path, *arguments], folder) / without)
  end
end
