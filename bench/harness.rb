# frozen_string_literal: true

require "json"
require "rbconfig"
require_relative "meter"
require_relative "workloads"

# Measures ratios against their targets. docs/benchmarks.md has the method.
module Bench
  def self.suite_names = Dir[File.join(__dir__, "suites/*.rb")].map { |file| File.basename(file, ".rb") }

  # One file of bench/suites, which is evaluated in an instance of this class.
  class Suite
    COMMAND = [RbConfig.ruby, "-I", File.expand_path("../lib", __dir__), File.join(__dir__, "probe.rb")].freeze
    ROW = "  %<title>-52s %<value>8.2f  at most %<target>-5s %<verdict>-6s  %<detail>s"

    include Meter

    attr_reader :probes

    def initialize(name)
      @name = name
      @probes = {}
      @met = true
      file = File.join(__dir__, "suites/#{name}.rb")
      instance_eval(File.read(file), file)
    end

    def run
      puts "", @name
      @report.call
    end

    def met? = @met

    private

    # Declares a measurement. Its block runs in a fresh process, and returns anything that JSON can hold.
    def probe(name, &block) = @probes[name] = block

    # Declares the block that calls `measure` and `check`.
    def report(&block) = @report = block

    def measure(probe, on:)
      output = IO.popen([*COMMAND, @name, probe.to_s, on.to_s], &:read)
      status = Process.last_status
      abort "The probe #{probe} failed on #{on}: #{status}\n#{output}" unless status.success?
      JSON.parse(output.lines.last, symbolize_names: true)
    end

    # Yields each of the workloads that is installed, and says which are not.
    def each_workload(names = %i[objects_2m redmine])
      names.each do |name|
        missing = Workloads.missing(name)
        missing ? puts("  #{name}: skipped; #{missing}") : yield(name)
      end
    end

    def check(title, value, target:, detail: "")
      met = value <= target
      @met &&= met
      puts format(ROW, title:, value:, target:, verdict: met ? "met" : "MISSED", detail:)
    end

    # Checks the ratio of two times, which are in seconds.
    def compare(title, time, baseline, target:)
      check(title, time / baseline, target:, detail: "#{(time * 1000).round(1)} ms / #{(baseline * 1000).round(1)} ms")
    end
  end
end
