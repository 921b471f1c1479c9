# frozen_string_literal: true

# Runs the named files of bench/suites, or all of them. Exits 1 if a target is missed.

require "etc"
require_relative "harness"

unknown = ARGV - Bench.suite_names
abort "No benchmark named #{unknown.join(", ")}. Choose from: #{Bench.suite_names.join(", ")}" if unknown.any?

$stdout.sync = true
puts "#{RUBY_DESCRIPTION}, #{Etc.nprocessors} cores"
suites = (ARGV.empty? ? Bench.suite_names : ARGV).map { |name| Bench::Suite.new(name).tap(&:run) }
exit suites.all?(&:met?)
