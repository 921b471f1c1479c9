# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Samples this process over time.
      class MonitorCommand < Command
        include Reporting

        command "monitor", "Sample this process until the time is up, the code given ends, or Ctrl-C."
        takes Options::CODE, Options::MODE
        option "--interval SECONDS", "The time between samples.", type: :positive, default: 10
        option "--duration SECONDS", "Stop after this long.", type: :amount
        option "--[no-]alert", "Raise an alert on a jump between two samples."
        option "--rss-alert-bytes N", "The jump in RSS that raises an alert.", type: :whole
        option "--live-alert-slots N", "The jump in live objects that raises an alert.", type: :whole
        takes Options::REPORT

        def call
          report = observe(CodeOptions.given(options))
          deliver(report) { [report.to_text, "", *timeline(report.metadata)] }
        end

        private

        def settings = options.slice(:interval, :mode, :alert, :rss_alert_bytes, :live_alert_slots).compact

        def observe(script)
          monitor = Monitor.start(**settings)
          begin
            wait(script)
          ensure
            report = monitor.stop
          end
          report
        end

        def wait(script)
          console.notice("Sampling process #{Process.pid}. Ctrl-C ends it with a report.")
          script ? script.as_program { |code| work(code) } : sleep(*options[:duration])
        rescue Interrupt
          nil # This is how the user asks for the report.
        end

        def work(code)
          worker = Thread.new do
            Thread.current.report_on_exception = false
            code.call
          end
          worker.join(options[:duration])
        ensure
          worker&.kill
        end

        def timeline(metadata)
          alerts = Array(metadata[:alerts]).map { |alert| "  #{Format.plain(alert[:message])}" }
          ["#{Format.plural(metadata[:timeline].size, "sample")}, #{Format.plural(alerts.size, "alert")}", *alerts]
        end
      end

      # Monitors, with alerts.
      class WatchCommand < MonitorCommand
        command "watch", "The same as monitor, with alerts on."
        takes MonitorCommand.options

        private

        def settings = { alert: true, **super }
      end
    end
  end
end
