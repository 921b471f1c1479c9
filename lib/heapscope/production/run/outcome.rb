# frozen_string_literal: true

module HeapScope
  module Run
    # The report of a run, from what its processes left.
    class Outcome
      include JsonOutput

      # The facts of each process that saved any, the largest peak first.
      attr_reader :processes

      # Nil unless a process was killed or was found to leak, and nil unless there were requests or jobs.
      attr_reader :postmortem, :traces

      # `command` has the program's name, its exit status or signal, and its seconds. `console` is as for a Postmortem.
      def initialize(folder, command, console)
        @command = command
        @unwatched = folder.unwatched
        recorded = Postmortem.new([folder.records], console) if any?("*/timeline", folder.records)
        @lives = recorded&.processes || []
        @processes = folder.findings.uniq { _1.values_at(:pid, :started_at) }.map { with_life(_1) }
        @postmortem = recorded if recorded && telling?(recorded)
        @traces = Traces.load(folder.traces) if any?("*.json", folder.traces)
      end

      # How many of its processes have outlived the command.
      def running = @lives.count { _1[:state] == :running }

      def fields = { kind: "run", heapscope_version: VERSION, **@command, processes:, limitations: }
      def to_h = { **fields, postmortem:, traces: traces&.to_h }
      def to_text = RunOutline.new(fields).to_text(*[postmortem, traces].compact.map { _1.to_text.chomp })
      def save(path) = JsonOutput.save(path, to_h)
      def save_html(path) = AtomicFile.write(path, Page::RunPage.new(RunOutline.new(fields), postmortem, traces).to_s)

      private

      def any?(pattern, folder) = File.directory?(folder) && FilePath.glob(pattern, folder).any?
      def telling?(recorded) = @lives.any? { _1[:state] == :killed } || recorded.report.verdict == :leaking

      def limitations
        none = "No Ruby process was seen. The command must start CRuby, and leave RUBYOPT as it is."
        [@unwatched || (none if @lives.empty? && processes.empty?)].compact
      end

      # A pid has a record for each program that it has run by `exec`.
      def life_of(facts)
        @lives.select { _1[:pid] == facts[:pid] }.min_by { (_1[:started_at].to_f - facts[:started_at]).abs }
      end

      def with_life(facts)
        life = life_of(facts)
        timeline = [*life&.fetch(:timeline)&.reject { facts[:final] && _1[:seconds] >= facts[:seconds] },
                    facts.slice(:seconds, :rss_bytes)].sort_by { _1[:seconds] }
        highest = [*timeline, *[facts[:memory]].compact].map { _1[:rss_bytes] }.max
        { **facts, peak: named_classes(facts[:peak]), state: life&.fetch(:state) || :exited,
                   highest_rss_bytes: highest, timeline: }
      end

      # Reading has made a Symbol of each class's name.
      def named_classes(peak)
        rows = peak.slice(:sites, :lines)
        peak.merge(rows.transform_values { |all| all.map { _1.merge(classes: _1[:classes].transform_keys(&:name)) } })
      end
    end
  end
end
