# frozen_string_literal: true

require_relative "attach_soak"
require_relative "chroot"
require_relative "interpreter"
require_relative "rails_run"
require_relative "redmine_bench"
require_relative "soak_run"

# Runs the specs in several environments. An entry has a `name`, and a `run` that raises Failure unless they pass.
module Matrix
  class Failure < StandardError; end

  class << self
    def entries
      [*Interpreter::MINORS.map { Interpreter.new(_1) }, *RailsRun::MINORS.map { RailsRun.new(_1) }, Chroot.new]
    end

    # One entry's failure does not stop the others.
    def run(entries)
      abort "bin/setup could not install what the matrix needs." unless system("bin/setup", "matrix")
      failures = entries.to_h { |entry| [entry.name, failure_of(entry)] }
      puts("", *failures.map { |name, failure| "#{name.ljust(20)} #{failure ? "FAILED: #{failure}" : "passed"}" })
      exit 1 if failures.values.any?
    end

    def cache(name)
      base = ENV.fetch("XDG_CACHE_HOME") { File.join(Dir.home, ".cache") }
      File.expand_path(name, ENV.fetch("HEAPSCOPE_CACHE") { File.join(base, "heapscope") })
    end

    def step(what, *command)
      $stdout.flush
      system(*command) or raise Failure, "#{what} did not succeed"
    end

    private

    def failure_of(entry)
      puts "\n== #{entry.name}"
      entry.run
      nil
    rescue Failure => e
      e.message
    end
  end
end
