# frozen_string_literal: true

require_relative "base"
require_relative "production/agent/no_agent"
require_relative "production/agent/protocol"

module HeapScope
  # The `heapscope` command. Each file in cli/commands/ declares one command or one family of them.
  class CLI
    EXIT_OK = ExitStatus.of(:healthy)
    EXIT_REGRESSION = ExitStatus.of(:leaking)
    EXIT_INVALID = ExitStatus::BAD_INPUT
    EXIT_CAPABILITY = ExitStatus.of(:inconclusive)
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
      dispatch(invocation = Invocation.new(argv), console)
    rescue Interrupt
      EXIT_INTERRUPTED
    rescue SignalException
      raise
    rescue Exception => e # rubocop:disable Lint/RescueException -- left to Ruby, it would exit as a leak does
      console.failure(complaint(e, argv), (e if invocation&.options&.[](:verbose)))
      ExitStatus.of_error(e)
    end

    private

    def complaint(error, argv)
      case error
      when AgentLink::NoAgent then "#{error.message} #{error.next_step(argv)}"
      when Error, SystemCallError then error.message
      when SystemExit then "the config file called exit"
      else "unexpected #{ErrorLine.cause(error)}; --verbose shows more"
      end
    end

    def dispatch(invocation, console)
      options = invocation.options
      console.open(json: options[:json], color: options[:color]) do
        with_own_config do
          command = invocation.command.new(options, console)
          command.check_files(*invocation.arguments)
          configure(options, console) if invocation.command.configured?
          command.perform(*invocation.arguments)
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
    def configure(options, console)
      given = { **options.slice(:quiet, :verbose), mode: options[:mode] || Options::MODE.from_environment }.compact
      apply = -> { given.each { |name, value| HeapScope.config.public_send(:"#{name}=", value) } }
      apply.call
      load_config(options[:config], console) if options[:config]
      apply.call
      HeapScope.config.ignore_patterns += options[:ignore].to_a
    end

    # A Ruby file may boot a whole app.
    def load_config(path, console)
      console.progress("loading #{File.basename(path)}")
      HeapScope.load_config!(path)
    end
  end
end

%w[option console file_kind registry command invocation code_options reporting saved_file
   heap_reading manual completion live_process watch].each { |name| require_relative "cli/#{name}" }
