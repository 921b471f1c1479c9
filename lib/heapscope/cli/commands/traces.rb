# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Reads the files that servers write to `trace_dir`.
      class TracesCommand < Command
        UNIT_SECONDS = { "s" => 1, "m" => 60, "h" => 3600, "d" => 86_400, "w" => 604_800 }.freeze
        DURATION = /\A(\d{1,9}(?:\.\d+)?)([smhdw])\z/
        MOMENT = /\A(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?\z/
        STATUSES = { "failed" => EXIT_REGRESSION, "inconclusive" => ExitStatus.of(:inconclusive) }.freeze

        command "traces", "Show which endpoints allocate and where, from folders or files of traces.",
                arguments: "DIR..."
        answers "Some requests or jobs allocate too much."
        example "tmp/traces", "Read the folder that the setting trace_dir names."
        example "tmp/traces --since 2h --html traces.html", "Save a page of the last two hours."
        example "after/ --against before/ --threshold 30%", "Fail if an endpoint allocates 30% more than it did."
        option "--since TIME", "Leave out what is older: a time ago such as 30m, 2h or 7d, or a date and time. " \
                               "Without a zone it is UTC."
        option "--till TIME", "Leave out what is newer, written the same way."
        option "--against DIR", "Show what changed since these earlier traces, which are read whole.", type: :input
        option "--threshold RATIO", "With --against, exit 1 if objects, bytes or collections rose by more than this, " \
                                    "such as 30%, and beyond the noise. Exit 3 if it cannot tell.", type: :rise
        option "--endpoint NAME", "Only this endpoint."
        option "--top N", "How many endpoints to show in detail.", type: :whole, default: 3
        option "--format FORMAT", "What to print.", type: %i[text folded speedscope pprof prometheus], default: :text
        reads "*.json"
        accepts :traces
        takes Options.output("Save it instead of printing it."), Options::HTML

        def call(*paths)
          raise UsageError, "--threshold needs --against" if options[:threshold] && !options[:against]

          check_format
          traces = read(*paths, **range)
          check_endpoint(traces)
          return compare(traces) if options[:against]

          deliver(traces, render(traces))
          EXIT_OK
        end

        private

        def read(*paths, **range)
          console.timing("reading #{File.basename(paths.first)}") { Traces.load(*paths, **range) }
        end

        def compare(traces)
          changes = traces.compare(read(options[:against]), **options.slice(:threshold))
          only = options.slice(:endpoint)
          fields = changes.to_h(**only)
          deliver(changes, options[:json] ? JsonOutput.generate(fields) : changes.to_text(**only))
          STATUSES.fetch(fields[:verdict], EXIT_OK)
        end

        def check_format
          format = options[:format]
          if options[:against] && format != :text
            raise UsageError,
                  "--against has no #{format} form; leave out --format"
          end

          if options[:json] && !%i[text speedscope].include?(format)
            raise UsageError, "--format #{format} is not JSON; leave out --json"
          end
          return unless format == :pprof && !options[:output]

          raise UsageError, "--format pprof is binary; name a file for it with -o"
        end

        def range
          since, till = %i[since till].map { |key| options[key] && time(key, options[key]) }
          raise UsageError, "--since is later than --till" if since && till && since > till

          { since:, till: }
        end

        def time(key, text)
          ago(text.b) || moment(text.b) ||
            raise(UsageError, "--#{key} must be a time ago such as 2h, or a time such as 2025-01-31T09:00Z, " \
                              "got #{text.inspect}")
        end

        def ago(text) = DURATION.match(text) { |match| Time.now - (match[1].to_r * UNIT_SECONDS.fetch(match[2])) }

        def moment(text)
          date, clock, seconds, zone = MOMENT.match(text)&.captures
          Timestamp.parse("#{date}T#{clock || "00:00"}#{seconds || ":00"}#{zone || "Z"}") if real_date?(date)
        end

        # Time.new would take February 30 for a day in March.
        def real_date?(date) = date && Timestamp.parse("#{date}T00:00:00Z")&.strftime("%F") == date

        def check_endpoint(traces)
          name = options[:endpoint]
          return if name.nil? || traces[name]

          nearest = Spelling.likely(Format.plain(name), traces.endpoints.map(&:name))
          hint = nearest ? "did you mean #{nearest}?" : "leave out --endpoint to list them"
          raise UsageError, "these traces have no endpoint #{name.inspect}; #{hint}"
        end

        def render(traces)
          only = options.slice(:endpoint)
          return JsonOutput.generate(traces.to_h(**only)) if options[:json] && options[:format] == :text
          return traces.to_text(top: options[:top], **only) if options[:format] == :text

          console.notice("These traces have no counted request") if traces.endpoints.none?(&:allocations)
          traces.export(options[:format], **only)
        end

        def deliver(result, text)
          saving(options[:html]) { result.save_html(_1) } if options[:html]
          saved(AtomicFile.write(options[:output], text)) if options[:output]
          console.verbatim(text) if options[:json] || !options[:output]
        end
      end
    end
  end
end
