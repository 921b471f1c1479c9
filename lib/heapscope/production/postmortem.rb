# frozen_string_literal: true

require_relative "postmortem/lives"

module HeapScope
  # What the recorder's folders say about each process, and one Report of the leaks in all of them.
  class Postmortem
    include JsonOutput

    STATES = %i[killed crashed running exited].freeze
    # A living process writes its timeline more often than this, in seconds. Clocks may differ by the second figure.
    TICK_SECONDS = 1.2
    SKEW_SECONDS = 120
    WHICH_FOLDER = "Give the folder that config.heapscope.record_dir, or HeapScope::Recorder.start(dir:), names."

    # Each process's facts: the killed first, and among them the one that grew most.
    attr_reader :processes

    # `console` has `progress` and `error`, which is told of each file that is skipped.
    def initialize(folders, console)
      @lives = Records::Lives.of(find(folders), console).uniq(&:full_name)
      raise InvalidReportError, "no record in #{folders.join(", ")} can be read" if @lives.empty?

      running = still_running
      @processes = @lives.map { |life| life.facts(running: running.include?(life)) }
                         .sort_by { |facts| [STATES.index(facts[:state]), -facts[:rise_bytes]] }
    end

    # Only a process that has enough captures for a trend is in it.
    def report
      @report ||= begin
        leaks = judged.then { |reports| Fleet.merge(reports, { kind: "postmortem" }) if reports.any? }
        leaks&.verdict == :leaking ? leaks : without_leaks(leaks)
      end
    end

    def to_h = report.to_h.merge(processes:)
    def to_text = PostmortemOutline.new(processes, report).to_text
    def save(path) = JsonOutput.save(path, to_h)
    def save_html(path) = AtomicFile.write(path, Page::PostmortemPage.new(processes, report).to_s)

    private

    # A folder may be one process's, the recorder's, or have the folders of several hosts.
    def find(folders)
      folders.flat_map do |folder|
        raise InvalidReportError, "#{folder} #{File.exist?(folder) ? "is not a folder" : "does not exist"}" unless
          File.directory?(folder)

        found = FilePath.glob("**/{timeline,capture-*.heap}", folder).map { File.dirname(_1) }
        raise InvalidReportError, "#{folder} has no record. #{WHICH_FOLDER}" if found.empty?

        found.uniq.map { |path| Records::Record.new(path) }
      end
    end

    # A pid says nothing on another machine, so a process lives if its timeline moves.
    def still_running
      silent = candidates = @lives.select { |life| life.seen_within?(SKEW_SECONDS) }
      deadline = Clock.now + TICK_SECONDS
      sleep 0.05 while (silent = silent.reject(&:moved?)).any? && Clock.now < deadline
      candidates - silent
    end

    def judged
      naming = @lives.uniq(&:name) == @lives ? :name : :full_name
      @lives.select(&:report).to_h { |life| [life.public_send(naming), life.report] }
    end

    # The timelines can tell what the captures cannot, such as a peak.
    def without_leaks(leaks)
      ReportBuilder.new(set_aside: leaks&.set_aside).note(leaks&.limitations)
                   .doubt(("The recording does not show why memory grew." if undecided?))
                   .build(leaks&.metadata || { kind: "postmortem" })
    end

    # A process that exited by itself before anything could be told, such as a rake task, is no cause for doubt.
    def undecided?
      unknown = processes.select { |facts| facts[:causes].last[:kind] == :unknown }
      unknown == processes || unknown.any? { |facts| facts[:state] != :exited }
    end
  end
end
