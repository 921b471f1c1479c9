# frozen_string_literal: true

module HeapScope
  module Tasks
    # heapscope:baseline and heapscope:check. Beside what Baseline writes, the file has a "task" section with the
    # run's settings, which a check takes as its defaults, and the leaks that are known and accepted.
    class Gate
      DEFAULT_PATH = "heapscope-baseline.json"
      THRESHOLDS = { threshold: "THRESHOLD", size_threshold: "SIZE_THRESHOLD" }.freeze

      def initialize(settings, console)
        @settings = settings
        @console = console
        @path = settings.path("BASELINE") || DEFAULT_PATH
      end

      def record
        @settings.writable("BASELINE", @path)
        @settings.check_files(writes: { "BASELINE" => @path })
        settings = renewal? ? recorded.under(@settings) : @settings
        hunt = Hunt.new(settings, @console, sizes: true)
        report = hunt.run { |found| CI.leak_names(found) }
        return inconclusive("no baseline was saved") if report.inconclusive || report.capped

        save(Regression.baseline(report, task: Recorded.of(settings, hunt.mask).to_h))
        0
      end

      def check
        options = THRESHOLDS.transform_values { |name| @settings.read(name, :rise, nil) }.compact
        outcome = nil
        @settings.check_files(reads: { "BASELINE" => @path })
        Hunt.new(settings_over(recorded), @console, sizes: true).run do |report|
          outcome = Baseline.compare(@path, report, **options) unless report.capped
          report.size_check = outcome&.[](:sizes)
          accepted(report, outcome)
        end
        return inconclusive("nothing was compared") if outcome.nil? || outcome[:inconclusive]

        @console.say("", "#{outcome[:result]} against #{Format.plain(@path)}", comparison(outcome))
        ExitStatus.of(Regression.verdict(outcome))
      end

      private

      # With no work named, it measures the last baseline's again. That is how an increase is accepted.
      def renewal? = !@settings.work && !@settings["RELOAD"] && File.exist?(@path)

      def save(baseline)
        JsonOutput.save(@path, baseline)
        known = Format.plural(baseline[:task][:leaks].size, "known leak")
        @console.say("", "Saved #{Format.plain(@path)}, with #{known}", *Table.labelled(SizeWords.of(baseline[:sizes])))
      end

      # A regression in what is retained that is no one leak's fault is that of all.
      def accepted(report, outcome)
        return [] unless outcome

        sizes = SizeWords.new(outcome[:sizes]).entries.map(&:name)
        findings = outcome[:findings].reject { sizes.include?(_1.subject) }
        blamed = outcome[:new_leaks] + findings.filter_map(&:subject)
        findings.any? && blamed.empty? ? [] : CI.leak_names(report) - blamed.map { Format.plain(_1) }
      end

      def recorded
        raise BadInput, "there is no baseline at #{@path}; rake heapscope:baseline makes one" unless File.exist?(@path)

        JsonFile.read(@path) do |document|
          raise InvalidReportError, "the file is not a baseline" unless document["kind"] == "baseline"

          Recorded.new(**Regression::Figures.from_h(document).task.to_h)
        end
      end

      def settings_over(recorded)
        recorded.under(@settings).tap do |settings|
          names = recorded.differences(settings)
          next if names.empty?

          @console.warn("this run's settings differ from the baseline's in #{names.join(" and ")}, " \
                        "so the totals may not be comparable")
        end
      end

      def comparison(outcome)
        objects = outcome.values_at(:baseline_retained_objects, :current_retained_objects).map { Format.count(_1.to_i) }
        bytes = outcome.values_at(:baseline_retained_bytes, :current_retained_bytes).map { Format.bytes(_1.to_i) }
        Table.labelled([["Retained", "#{objects.join(" → ")} objects; #{bytes.join(" → ")}"],
                        *["New leak"].product(outcome[:new_leaks]), *SizeWords.new(outcome[:sizes]).rows])
      end

      def inconclusive(consequence)
        @console.warn("the run was inconclusive, so #{consequence}")
        ExitStatus.of(:inconclusive)
      end
    end
  end
end
