# frozen_string_literal: true

require_relative "base"

module HeapScope
  # The `heapscope` command. Each file in cli/commands/ declares one command or one family of them.
  class CLI
    EXIT_OK = 0
    EXIT_REGRESSION = 1
    EXIT_INVALID = 2
    EXIT_CAPABILITY = 3
    # What a shell gives for a program that SIGINT ended.
    EXIT_INTERRUPTED = 130

    # The command line, or the code that it names, is wrong.
    class UsageError < Error; end

    # The namespace of the commands' classes.
    module Commands; end

    private_constant :EXIT_INTERRUPTED, :UsageError, :Commands

    def self.run(argv = ARGV) = new.run(argv)

    # Gives the exit status. It never exits, and leaves `argv` and the config as it found them.
    def run(argv = ARGV)
      console = Console.new
      dispatch(Invocation.new(argv), console)
    rescue Interrupt
      EXIT_INTERRUPTED
    rescue CapabilityError, UnsupportedRuntimeError, AnalysisLimitError => e
      console.error(e.message)
      EXIT_CAPABILITY
    rescue Error, SystemCallError, SystemExit => e
      console.error(e.is_a?(SystemExit) ? "the config file called exit" : e.message)
      EXIT_INVALID
    end

    private

    def dispatch(invocation, console)
      options = invocation.options
      console.open(json: options[:json], color: options[:color]) do
        with_own_config do
          configure(options) if invocation.command.configured?
          invocation.command.new(options, console).call(*invocation.arguments)
        end
      end
    end

    def with_own_config
      original = HeapScope.config
      Active.config = original.dup
      yield
    ensure
      Active.config = original
    end

    # Flags and the environment outrank the file, and already apply while it loads.
    def configure(options)
      given = { **options.slice(:quiet, :verbose), mode: options[:mode] || Options::MODE.from_environment }.compact
      apply = -> { given.each { |name, value| HeapScope.config.public_send(:"#{name}=", value) } }
      apply.call
      return unless options[:config]

      HeapScope.load_config!(options[:config])
      apply.call
    end
  end
end

%w[option console registry command invocation definitions script reporting saved_file
   heap_reading manual completion watch].each { |name| require_relative "cli/#{name}" }
Dir.glob("cli/commands/*.rb", base: __dir__).each { |file| require_relative file }
