# frozen_string_literal: true

require_relative "../grape/projects"

ruby = [RbConfig.ruby, "-I", File.expand_path("../../lib", __dir__)]
watched = [*ruby, "-rheapscope/suite"]
projects = Bench::Projects

# The seconds from its start to its exit, with loading and the report.
run = lambda do |command, name|
  started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  output = IO.popen([*command, *projects.arguments(name)], chdir: projects.folder(name), err: %i[child out], &:read)
  ending = command == watched ? /^heapscope: .* in [\d,]+ examples/ : /^\d+ (examples|runs), /
  abort "The suite of #{name} did not finish:\n#{output}" unless output.scrub.match?(ending)
  Process.clock_gettime(Process::CLOCK_MONOTONIC) - started
end

# Suites of so many tests that keep nothing, which print their RSS before heapscope reports. Ruby's heap grows in steps
# of many MB, and at other moments in each process, so its pages are left out.
pages = "GC.stat(:heap_allocated_pages) * GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE]"
rss = %(puts "", File.read("/proc/self/statm").split[1].to_i * 4096 - #{pages} if ($ran = $ran.to_i + 1) == COUNT)
generated = { "Minitest" => <<~MINITEST, "RSpec" => <<~RSPEC }
  require "minitest/autorun"
  COUNT = Integer(ARGV.shift)
  class RowsTest < Minitest::Test
    def self.runnable_methods = ["test_rows"] * COUNT
    def test_rows
      assert Array.new(50) { |index| index.to_s }
      #{rss}
    end
  end
MINITEST
  require "rspec/autorun"
  COUNT = Integer(ARGV.shift)
  RSpec.describe "rows" do
    COUNT.times do
      it "has some" do
        expect(Array.new(50) { |index| index.to_s }).to be_any
        #{rss}
      end
    end
  end
RSPEC
own_bytes = lambda do |source, count|
  with, without = [watched, ruby].map do |command|
    Integer(IO.popen([*command, "-e", source, count.to_s], err: File::NULL, &:read)[/^\d+$/])
  end
  with - without
end

report do
  %i[grape rack].each do |name|
    next puts("  #{name}: skipped; #{projects.missing(name)}") if projects.missing(name)

    # Both run at once, because a machine's speed can drift by more than their difference.
    pairs = Array.new(5) { [watched, ruby].map { |command| Thread.new { run.call(command, name) } }.map(&:value) }
    with, without = pairs.sort_by { _1[0] / _1[1] }[2]
    next compare("grape: its suite with heapscope/suite / without", with, without, target: 1.25) if name == :grape

    puts format("    rack's suite: %<with>.1f s, or %<without>.1f s without", with:, without:)
  end
  generated.each do |framework, source|
    few, many = [5000, 40_000].map { |count| own_bytes.call(source, count) / 1024.0 / 1024 }
    check "own MB added from 5,000 tests to 40,000, under #{framework}", many - few,
          target: 2, detail: "#{many.round(1)} MB after #{few.round(1)} MB"
  end
end
