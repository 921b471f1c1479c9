# frozen_string_literal: true

# One round of the stress test, in a folder of its own. It prints its counts as JSON, or fails.
#
#   ruby -Ilib main.rb '{"seed":1,"seconds":3,"ways":["kill"],"disturbances":["compaction"],"control":false}'

require "fileutils"
require "heapscope"
require "heapscope/production/agent/watcher"
require "json"
require "timeout"
require_relative "../../support/leaky_extension"

# Runs heapscope's operations in a process that does all it can to get in their way.
module Stress
  LINUX = RUBY_PLATFORM.include?("linux")
  RIVAL = LeakyExtension.build(File.join(__dir__, "rival.c"))
  HOOKS = HeapScope::AllocationTracer.available?

  # A result differs from the known answer.
  class Wrong < StandardError; end

  # A result says why it has no answer.
  class Refused < StandardError; end

  class << self
    # Whether this round has begun to start Ractors.
    attr_accessor :ractors, :disturbed

    def expect(what, found, wanted)
      raise Wrong, "#{what}: wanted #{wanted.inspect}, found #{found.inspect}" unless wanted === found # rubocop:disable Style/CaseEquality
    end
  end
end

require LeakyExtension.path
require Stress::RIVAL
require_relative "round"

Warning[:experimental] = false
Thread.current.priority = -3 # Every thread inherits an eighth of the usual time slice, so they switch more often.
Thread.abort_on_exception = true
ENV["HEAPSCOPE_AGENT_DIR"] = File.expand_path("sockets")
puts JSON.generate(Stress::Round.new(**JSON.parse(ARGV.fetch(0), symbolize_names: true)).run)
