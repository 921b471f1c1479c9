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

# Suites of ARGV[0] examples that keep nothing, which print the allocator's bytes in use before heapscope reports.
native = 'puts "", HeapScope.memory.parts[:native]'
generated = {
  "Minitest" => <<~RUBY,
    require "minitest/autorun"
    Minitest::Test.define_singleton_method(:runnable_methods) { self == Minitest::Test ? [] : ["test_rows"] * ARGV[0].to_i }
    class RowsTest < Minitest::Test
      def test_rows
        assert Array.new(50) { |index| index.to_s }
        #{native} if ($ran = $ran.to_i + 1) == ARGV[0].to_i
      end
    end
  RUBY
  "RSpec" => <<~RUBY
    require "rspec/core"
    count = ARGV[0].to_i
    (count / 50).times { RSpec.describe("rows") { 50.times { it("has some") { Array.new(50) { |index| index.to_s } } } } }
    RSpec.describe("last") { it("measures") { #{native} } }
    RSpec::Core::Runner.run([])
  RUBY
}
own_bytes = lambda do |source, count|
  with, without = [watched, [*ruby, "-rheapscope"]].map do |command|
    Integer(IO.popen([*command, "-e", source, count.to_s], err: File::NULL, &:read)[/^\d+$/])
  end
  with - without
end

report do
  %i[grape rack].each do |name|
    next puts("  #{name}: skipped; #{projects.missing(name)}") if projects.missing(name)

    with, without = Array.new(3) { [watched, ruby].map { |command| run.call(command, name) } }.transpose.map(&:min)
    next compare("grape: its suite with heapscope/suite / without", with, without, target: 1.3) if name == :grape

    puts format("    rack's suite: %<with>.1f s, or %<without>.1f s without", with:, without:)
  end
  generated.each do |framework, source|
    few, many = [5000, 40_000].map { |count| own_bytes.call(source, count) / 1024.0 / 1024 }
    check "#{framework}: own memory, 40,000 examples / 5,000", many / few,
          target: 1.25, detail: "#{many.round(1)} MB / #{few.round(1)} MB"
  end
end
