# frozen_string_literal: true

module HeapScope
  # Measures a random share of a server's requests or jobs, one at a time in the whole process.
  class SpotCheck
    BUSY = Mutex.new
    NEVER = 2**30
    # Without a GC the counts include garbage, and a rise in RSS is all that one run can show.
    NOTABLE_RSS = 10 * 1024 * 1024

    def initialize(sample_rate:, force_gc: false, mode: :lightweight, on_report: nil)
      @rate = Arguments.number!(:sample_rate, sample_rate, min: 0, max: 1).to_f
      @force_gc = Arguments.boolean!(:force_gc, force_gc)
      @mode = mode && Arguments.mode!(mode)
      unless on_report.nil? || on_report.respond_to?(:call)
        Arguments.reject!(:on_report, "nil or an object that responds to call", on_report)
      end
      @on_report = on_report
      @to_skip = nil
    end

    # The first gap is drawn on first use, so that workers forked from one master do not share it.
    def due?
      return false if (@to_skip = (@to_skip || Tracing.uncounted { gap }) - 1) >= 0

      @to_skip = Tracing.uncounted { gap }
      @rate.positive? && !BUSY.locked?
    end

    # Yields exactly once, and gives the block's value. Call it only when `due?`, which rules out a nested run.
    # `describe` makes the report's metadata from that value, and its `endpoint` or `worker` names the work in the log.
    # Work that raises or throws has no report. Call it inside `Tracing.uncounted`, so a trace counts only the work.
    def run(describe, &)
      measurement = prepare if BUSY.try_lock
      started = measurement && Guard.run("Starting a measurement") { measurement.start || true }
      value = Tracing.counted(&)
      deliver(measurement) { { **describe.call(value), pid: Process.pid } } if started
      value
    ensure
      BUSY.unlock if BUSY.owned?
      Guard.run("Releasing a measurement") { measurement.release } if measurement
    end

    private

    # How many to skip, as if a coin were tossed for each. The system's randomness leaves the app's sequence alone.
    def gap
      chance = (Random.urandom(4).unpack1("L") + 0.5) / (2**32)
      [Math.log(chance).abs / Math.log(1 - @rate).abs, NEVER].min.floor
    end

    def prepare
      Guard.run("Starting a measurement") do
        Measurement.new(force_gc: @force_gc, mode: @mode, track_allocations: false, in_flight: true)
      end
    end

    def deliver(measurement, &describe)
      report = Guard.run("Finishing a measurement") { measurement.finish(&describe) }
      return unless report
      return Guard.run("on_report") { @on_report.call(report) } if @on_report

      Guard.run("Logging a report") { log(report) }
    end

    def log(report)
      news = finding_in(report) || rss_rise_in(report)
      return unless news

      name = report.metadata[:endpoint] || report.metadata[:worker]
      Guard.log(:warn, ["#{name}: #{news}.", *report.limitations].join(" "))
    end

    def finding_in(report)
      finding = report.ranked_findings.find { |candidate| candidate.severity != :low }
      return unless finding

      place = finding.holder&.path || finding.subject
      "#{finding.code} #{finding.title}#{" in #{place}" if place}: #{finding.facts.join("; ")}"
    end

    def rss_rise_in(report)
      rise = report.diff.rss_delta
      "RSS rose by #{Format.bytes(rise)}" if rise && rise >= NOTABLE_RSS
    end
  end
  private_constant :SpotCheck
end
