# frozen_string_literal: true

require_relative "../hunting"
require_relative "../leak_input"
require_relative "postmortem"

module HeapScope
  class CLI
    module Commands
      # Names what keeps growing, in whatever it is given.
      class LeaksCommand < Command
        include HeapReading
        include Hunting
        include LiveProcess
        include Reporting

        EVERY = 30
        SAMPLES = 8
        WATCHING = [
          Option.new("--every SECONDS", "The time between a pid's captures. Default: #{EVERY}.", type: :positive),
          Option.new("--samples N", "How many captures to take. Default: #{SAMPLES}.", type: :count),
          Option.new("--[no-]lines", "Record the lines, endpoints and jobs that make new objects. Default: on."),
          *LiveProcess::OPTIONS
        ].freeze
        # The flags that suit only one kind of input.
        ONLY_FOR = { script: Hunting::OPTIONS, pid: WATCHING }.freeze

        command "leaks", "Name what keeps growing in a script, a running process, saved heaps or a recorder's folder.",
                arguments: "[SCRIPT|PID|HEAP...|DIR...]"
        answers "Memory keeps growing. Give a pid, a script, saved heaps or a recorder's folder."
        example "4242", "Watch this process and its workers. Add --attach if they never loaded heapscope."
        example "script.rb", "Run the script again and again, so its writes happen many times."
        example "1.heap 2.heap 3.heap", "Compare saved heaps or dump_all files of one process, oldest first."
        example "log/heapscope", "Read the recorder's folder, as `heapscope postmortem` does."
        reads PostmortemCommand.folder_pattern
        accepts :script, :pid, :heap, :records
        takes Hunting::OPTIONS
        option "--pid PID", "The same as giving PID.", type: :count
        takes WATCHING, Options::IGNORE, Options::MARKDOWN, Options.output("Save the report as JSON."), Options::HTML

        def call(*words)
          kind = LeakInput.kind(words, options[:pid])
          check_flags(kind)
          case kind
          when :script then conclude(hunt(Script.read(words.first), patterns_go: Options::PATTERNS_GO))
          when :pid then conclude(watch(options[:pid] || PID.convert(words.first)))
          when :heaps then conclude(compare(words))
          else recorded(Postmortem.new(words, console))
          end
        end

        private

        def check_flags(kind)
          ONLY_FOR.except(kind).each do |other, flags|
            stray = flags.find { |flag| !options[flag.key].nil? }
            raise UsageError, "#{stray.long} works only with a #{other}" if stray
          end
          check_writable if ONLY_FOR.key?(kind)
        end

        def conclude(report) = deliver_verdict(report) { options[:markdown] ? report.to_markdown : report.to_text }

        def recorded(postmortem)
          publish(postmortem) { options[:markdown] ? postmortem.report.to_markdown : postmortem.to_text }
          ExitStatus.of(postmortem.report.verdict)
        end

        def compare(paths)
          HeapSeries.open do |series|
            paths.each { |path| series.read(path) { |bytes, size| show_reading(path, bytes, size) } }
            console.progress("analysing #{paths.size} heaps")
            series.report(patterns_go: Options::PATTERNS_GO)
          end
        end

        def watch(pid)
          raise UsageError, "--samples must be at least 2" if options[:samples] == 1

          pace = { every: options[:every] || EVERY, samples: options[:samples] || SAMPLES }
          Watch.new(pid, console, **pace, lines: options[:lines] != false, **asking).report
        end
      end
    end
  end
end
