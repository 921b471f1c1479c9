# frozen_string_literal: true

require_relative "boot/costs"
require_relative "boot/fresh_process"
require_relative "boot/outline"

module HeapScope
  module Tasks
    # heapscope:boot. Shows what each gem adds to the booted app's RSS, who required it, and whether it ran.
    #
    # Rake has loaded the gems before any task runs, so the app boots afresh, twice. A Survey leaves the first boot as
    # it is and reads its end. A NativeMeter keeps stopping the second, which would have changed the first's RSS.
    class Boot
      TOP = 20
      NOT_EAGER = "This environment does not load the app's code at boot, so gems may load less than they do in " \
                  "production. For a true result, use RAILS_ENV=production."

      # What sends the PATHS or the HAR of these settings, or nil if there are none.
      def self.requests(settings)
        kind = settings.work or return
        Work::REQUESTS.fetch(kind) { raise BadInput, "it takes requests in PATHS or HAR, and no #{kind}" }.new(settings)
      end

      def initialize(settings, console)
        @console = console
        @requests = Boot.requests(settings)
        @top = settings.read("TOP", :count, TOP)
        @output = Output.new(settings, console, ".json" => ->(costs, path) { JsonOutput.save(path, costs.to_h) })
      end

      def run
        app = FreshProcess.new
        survey = survey(app)
        @console.progress("booting again, for native memory")
        costs = Costs.new(survey, app.call("native", survey.slice(:crossings, :strings), output: File::NULL))
        @console.say(text = Outline.new(costs.to_h, @top).lines.join("\n"))
        [*(NOT_EAGER if survey[:lazy]), *survey[:missed]].each { |note| @console.warn(note) }
        @output.save(costs, text)
        ExitStatus.of(survey[:missed].empty? ? :healthy : :inconclusive)
      end

      private

      def survey(app)
        @requests&.warnings&.each { |warning| @console.warn(warning) }
        @console.progress("booting")
        app.call("survey", {}, output: :err)
      end
    end
  end
end
