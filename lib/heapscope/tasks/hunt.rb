# frozen_string_literal: true

module HeapScope
  module Tasks
    # A leak hunt on the work that the settings name.
    class Hunt
      CYCLES = 8
      WARMUP = 2
      WRITERS = { ".json" => :save, ".html" => :save_html, ".md" => :save_markdown, ".txt" => nil }.freeze

      def initialize(settings, console)
        @console = console
        @work = Work.new(settings)
        @cycles = settings.count("CYCLES", CYCLES)
        @warmup = settings.count("WARMUP", WARMUP, min: 0)
        @ignored = settings.ignore_patterns
        @output = settings.output(WRITERS.keys)
      end

      # Prints the report, saves it if OUTPUT says so, and returns it.
      def run
        @console.progress("booting")
        @work.boot
        report = hunt
        @console.say(@work.to_s, "", report.to_text)
        save(report) if @output
        report
      end

      # Whether the run measured the work that was meant, and all of it.
      def self.sound?(report) = !(report.inconclusive || report.capped)

      private

      def hunt
        LeakHunt.new(cycles: @cycles, warmup: @warmup, config:)
                .run(->(index) { cycle(index) }, metadata: { work: @work.to_s }) do |result, metadata|
          result.build(metadata, notes: @work.notes, inconclusive: @work.failed?, inventories: !@output.nil?)
        end
      end

      def config = HeapScope.config.dup.tap { |copy| copy.ignore_patterns += @ignored }

      def cycle(index)
        done = index - @warmup
        @console.progress(done.negative? ? "warm-up #{index + 1} of #{@warmup}" : "cycle #{done + 1} of #{@cycles}")
        @work.call
      end

      def save(report)
        writer = WRITERS.fetch(File.extname(@output))
        writer ? report.public_send(writer, @output) : AtomicFile.write(@output, report.to_text)
        @console.saved(@output)
      end
    end
  end
end
