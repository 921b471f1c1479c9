# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Measures which settings make the user's own server smaller.
      class TuneCommand < Command
        include Reporting

        STATUSES = { interrupted: EXIT_INTERRUPTED, out_of_time: EXIT_CAPABILITY, failed: EXIT_INVALID }.freeze
        NO_PSS = "tune needs Linux, whose /proc tells what processes share. Run it in the app's container."

        command "tune", "Try settings on a server that listens on $PORT, and say which make it smaller.",
                arguments: "COMMAND..."
        answers "You want the settings that make your server smaller."
        example "--paths /,/posts -- bin/rails server", "Start the server under each setting, and request these paths."
        example "--har visit.har --within 600 -- bundle exec puma",
                "Replay a browser's recording, for up to ten minutes."
        option "--paths PATHS", "The paths to request, between commas. {1..200} is a random number, and {n} a new one."
        option "--har FILE", "Replay this recording from a browser instead.", type: :input
        option "--headers LINES", "Send these headers, such as 'X-Api-Key: abc', with each request."
        option "--host HOST", "The host that requests claim, such as example.com. They go only to 127.0.0.1."
        option "--connections N", "Requests at once. Default: one for each thread of each worker.", type: :count
        option "--within SECONDS", "End within this time.", type: :positive, default: 900
        takes Options.output("Save the result as JSON."), Options::HTML

        def call(*words)
          check
          outcome = Tune.call(words, requests, console, **options.slice(:within, :connections))
          publish(outcome)
          STATUSES.fetch(outcome.to_h[:ending], EXIT_OK)
        end

        private

        def requests = %i[paths har headers host].to_h { [_1.name.upcase, options[_1]] }.compact

        def check
          unless options.values_at(:paths, :har).one?
            raise UsageError, "give the requests to send as either --paths /posts,/posts/1 or --har visit.har"
          end
          raise CapabilityError, NO_PSS unless File.exist?("/proc/self/smaps")

          check_writable
        end
      end
    end
  end
end
