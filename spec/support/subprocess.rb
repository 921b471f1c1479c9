# frozen_string_literal: true

require "json"
require "rbconfig"
require "tmpdir"

# Runs programs in fresh processes, for examples that need a heap of their own or could crash the VM.
#
#   run_ruby("puts HeapScope::VERSION").stdout
#   ruby_json("puts JSON.generate(count: 1)")   # => { count: 1 }
#   run_command("gem", "list", env: { "GEM_HOME" => home }, chdir: dir, timeout: 300)
module Subprocess
  ROOT = File.expand_path("../..", __dir__)
  RUBY = [RbConfig.ruby, "-I", File.join(ROOT, "lib")].freeze

  # Seconds. The limit is there to end a hang, not to check speed.
  TIME_LIMIT = 120

  class Failure < StandardError; end

  Result = Struct.new(:stdout, :stderr, :status) do
    def success? = status.success? == true
    def to_s = "#{status}\n#{stdout}#{stderr}"

    # Returns the result, or raises with all that the program printed.
    def check! = success? ? self : raise(Failure, to_s)
  end

  # Runs `source` as the file program.rb, with heapscope loaded. `within` is a command that starts Ruby.
  def run_ruby(source, *arguments, within: [], **options)
    Dir.mktmpdir("heapscope-program") do |dir|
      program = File.join(dir, "program.rb")
      File.write(program, source)
      run_command(*within, *RUBY, "-rheapscope", program, *arguments, **options)
    end
  end

  # Runs `source`, which must succeed, and parses the last line that it prints.
  def ruby_json(source, *arguments, **options)
    result = run_ruby(%(require "json"; #{source}), *arguments, **options).check!
    JSON.parse(result.stdout.lines.last.to_s, symbolize_names: true)
  end

  # Output goes to files rather than pipes, so that neither a full pipe nor a surviving grandchild can block the spec.
  def run_command(*command, env: {}, chdir: ROOT, timeout: TIME_LIMIT)
    Dir.mktmpdir("heapscope-output") do |dir|
      out, err = %w[out err].map { |name| File.join(dir, name) }
      status = wait_or_kill(Process.spawn(env, *command, chdir:, out:, err:, in: File::NULL, pgroup: true), timeout)
      output = [out, err].map { |file| File.read(file, encoding: Encoding::UTF_8) }
      raise Failure, "#{command.join(" ")} did not end within #{timeout} s\n#{output.join}" unless status

      Result.new(*output, status)
    end
  end

  private

  def wait_or_kill(pid, timeout)
    waiter = Process.detach(pid)
    waiter.join(timeout)&.value
  ensure
    Process.kill(:KILL, -pid) if waiter&.alive?
    waiter&.join
  end
end

RSpec.configure { |config| config.include Subprocess }
