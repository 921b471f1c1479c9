# frozen_string_literal: true

module HeapScope
  module Tasks
    # A leak hunt on the work that the settings name.
    class Hunt
      WARMUP = 2
      WRITERS = { ".json" => :save, ".html" => :save_html, ".md" => :save_markdown }.freeze

      # `cycles` is what CYCLES defaults to. A reload is slow, so with RELOAD it is always a fixed number.
      def initialize(settings, console, cycles: LeakHunt::FIRST_CYCLES)
        @console = console
        @work = Work.new(settings, console)
        @work = @reloading = Reloading.new(@work, alone: !settings.work) if Reloading.wanted?(settings)
        @cycles = settings.read("CYCLES", :cycles, @reloading ? LeakHunt::FIRST_CYCLES : cycles)
        @within = settings.read("WITHIN", :amount, nil)
        @warmup = settings.read("WARMUP", :whole, WARMUP)
        @ignored = settings.ignore_patterns
        @output = Output.new(settings, console, { **WRITERS, ".xml" => method(:save_junit) })
      end

      # Prints the report, saves it if OUTPUT says so, and returns it. A block gives its leaks that fail no build.
      def run
        @console.progress("booting")
        @work.boot
        report = hunt
        @console.say(@work.to_s, "", text = report.to_text)
        @accepted = block_given? ? yield(report) : []
        CI.annotations(report, accepted: @accepted).each { |line| @console.say(line) }
        @output.save(report, text)
        report
      end

      def mask = @work.mask

      private

      def save_junit(report, path) = CI.save_junit(report, path, accepted: @accepted)

      def hunt
        LeakHunt.new(cycles: @cycles, within: @within, warmup: @warmup, config: hunt_config, patterns_go: "IGNORE='…'",
                     reloading: !@reloading.nil?)
                .run(->(index) { cycle(index) }) do |result, metadata|
          known = { notes: @work.notes, doubts: @work.failed? ? @work.notes : [], inventories: @output.wanted? }
          result.build({ **metadata, work: @work.to_s }, **known) { @reloading&.add_pins(_1, config) }
        end
      end

      def config = HeapScope.config.dup.tap { |copy| copy.ignore_patterns += @ignored }
      def hunt_config = @reloading ? OldCode.leave_to_pins(config) : config

      def cycle(index)
        done = index - @warmup
        total = @cycles == :auto ? LeakHunt::FIRST_CYCLES : @cycles
        stage = done.negative? ? "warm-up #{index + 1} of #{@warmup}" : "cycle #{done + 1} of #{total}"
        @console.progress(stage) if done < total
        @reloading&.cycles_left(total - done)
        @work.call
      end
    end
  end
end
