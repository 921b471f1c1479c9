# frozen_string_literal: true

module HeapScope
  module Tasks
    # heapscope:baseline and heapscope:check. Beside what Baseline writes, the file has a "task" section with the
    # run's settings, which a check takes as its defaults, and the leaks that are known and accepted.
    class Gate
      DEFAULT_PATH = "heapscope-baseline.json"

      def initialize(settings, console)
        @settings = settings
        @console = console
        @path = settings["BASELINE"] || DEFAULT_PATH
      end

      def record
        @settings.writable("BASELINE", @path)
        report = Hunt.new(@settings, @console).run
        return inconclusive("no baseline was saved") unless Hunt.sound?(report)

        Baseline.create(report, @path)
        task = { settings: @settings.of_run, leaks: leaks(report).to_h { |holder| [holder.fingerprint, holder.path] } }
        JsonOutput.save(@path, JsonFile.read(@path).merge("task" => task))
        @console.say("", "Saved #{Format.plain(@path)}, with #{Format.plural(task[:leaks].size, "known leak")}")
        0
      end

      def check
        options = { threshold: @settings.threshold }.compact
        recorded, known = read
        report = Hunt.new(settings_over(recorded), @console).run
        return inconclusive("nothing was compared") unless Hunt.sound?(report)

        fresh = known ? leaks(report).reject { |holder| known.key?(holder.fingerprint) } : []
        judge(Baseline.compare(@path, report, **options), fresh)
      end

      private

      def judge(result, fresh)
        regressed = result[:regression] || fresh.any?
        @console.say("", "#{regressed ? "REGRESSION" : "OK"} against #{Format.plain(@path)}", comparison(result, fresh))
        STATUS[regressed ? :leaking : :healthy]
      end

      def leaks(report) = report.findings.reject { |finding| finding.severity == :low }.filter_map(&:holder).uniq

      # A baseline from the command line has no "task" section, and so no known leaks to compare with.
      def read
        raise BadInput, "there is no baseline at #{@path}; rake heapscope:baseline makes one" unless File.exist?(@path)

        JsonFile.read(@path) do |document|
          raise InvalidReportError, "the file is not a baseline" unless document["kind"] == "baseline"

          document.key?("task") ? task_section(document["task"]) : [{}, nil]
        end
      end

      def task_section(task)
        parts = task.is_a?(Hash) ? task.values_at("settings", "leaks") : [nil]
        return parts if parts.all? { |part| part.is_a?(Hash) && part.values.all?(String) }

        raise InvalidReportError, 'its "task" section is damaged'
      end

      def settings_over(recorded)
        @settings.over(recorded).tap do |settings|
          next if recorded.empty? || settings.of_run == recorded

          @console.warn("the baseline was recorded with #{recorded.map { |pair| pair.join("=") }.join(" ")}, " \
                        "and this run's settings differ, so the totals may not be comparable")
        end
      end

      def comparison(result, fresh)
        objects = result.values_at(:baseline_retained_objects, :current_retained_objects).map { Format.count(_1.to_i) }
        bytes = result.values_at(:baseline_retained_bytes, :current_retained_bytes).map { Format.bytes(_1.to_i) }
        ["  Retained    #{objects.join(" → ")} objects; #{bytes.join(" → ")}",
         *fresh.map { |holder| "  New leak    #{holder}" }]
      end

      def inconclusive(consequence)
        @console.warn("the run was inconclusive, so #{consequence}")
        STATUS[:inconclusive]
      end
    end
  end
end
