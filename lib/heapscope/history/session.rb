# frozen_string_literal: true

module HeapScope
  # A named series of reports, kept in `.heapscope/sessions/NAME/`. Any number of processes may record into one.
  class Session
    FOLDER = ".heapscope/sessions"
    META = "meta.json"
    private_constant :FOLDER, :META

    attr_reader :name, :dir, :id, :created_at

    class << self
      def open(name, root: Dir.pwd) = new(name, root:)

      # Each session's `{name, id, created_at, reports, heapscope_version, dir}`, oldest first.
      # A damaged one is logged and left out.
      def list(root: Dir.pwd)
        folder = FilePath.absolute(FOLDER, Arguments.path!(:root, root))
        found = FilePath.glob("*/#{META}", folder).filter_map { |meta| entry(meta) }
        found.sort_by { |meta| meta.values_at(:created_at, :name) }
             .map { |meta| meta.merge(created_at: Timestamp.dump(meta[:created_at])) }
      end

      private

      def entry(path)
        JsonFile.read(path) { |hash| Shape.read(hash, Shapes::SESSION) }.merge(dir: File.dirname(path))
      rescue InvalidReportError => e
        HeapScope.config.log(:warn, e.message)
      end
    end

    # Opens the session, and creates it if there is none.
    def initialize(name, root: Dir.pwd)
      @dir = FilePath.absolute(File.join(FOLDER, FileName.from(:name, name)), Arguments.path!(:root, root))
      @name = name.to_s
      create unless File.exist?(meta_path)
      @id, @created_at = meta.values_at(:id, :created_at)
    end

    # What `record` gave for each report, oldest first.
    def reports = meta[:reports]

    # The last Report recorded, or nil. It is found by its file's name, so the project may have moved since.
    def latest
      entry = reports.last
      entry && Report.load(File.join(dir, File.basename(entry[:path])))
    end

    def measure(label: "measure", **options, &block)
      recorded(label) { Measurement.of(Arguments.block!(block, "measure"), **options) }
    end

    def retention_test(label: "retention", metadata: {}, **options, &block)
      recorded(label) { LeakHunt.new(**options).run(Arguments.block!(block, "retention_test"), metadata:) }
    end

    # Saves the report as JSON and HTML, and gives `{label, path, html, at, healthy}`.
    def record(report, label: nil)
      Arguments.instance!(:report, report, Report)
      stem = FileName.from(:label, label ||= "report")
      FileLock.hold(meta_path) do
        saved = meta
        base = unused(stem, saved[:reports].size + 1)
        entry = { label: label.to_s, path: report.save("#{base}.json"), html: report.save_html("#{base}.html"),
                  at: Timestamp.dump(Time.now), healthy: report.healthy? }
        JsonOutput.save(meta_path, saved.merge(reports: [*saved[:reports], entry]))
        entry
      end
    end

    private

    def meta_path = File.join(dir, META)
    def meta = JsonFile.read(meta_path) { |hash| Shape.read(hash, Shapes::SESSION) }

    # Another process may get there first.
    def create
      fresh = { name:, id: Random.urandom(8).unpack1("H*"), created_at: Time.now, reports: [],
                heapscope_version: VERSION }
      FileLock.hold(meta_path) { JsonOutput.save(meta_path, fresh) unless File.exist?(meta_path) }
    end

    # A bad label is refused before the work is done.
    def recorded(label)
      FileName.from(:label, label) if label
      yield.tap { |report| record(report, label:) }
    end

    def unused(stem, first)
      (first..).lazy.map { |number| File.join(dir, format("%<number>03d-%<stem>s", number:, stem:)) }
               .find { |base| !File.exist?("#{base}.json") }
    end
  end
end
