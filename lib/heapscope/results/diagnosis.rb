# frozen_string_literal: true

# What crosses to and from the core's detectors.
module HeapScope
  # The core's finished result for a run: its holders, what is set aside, and its findings.
  class Diagnosis
    # The settings that each turn one code off.
    SWITCHES = { "HS003" => :detect_thread_locals, "HS006" => :detect_closures }.freeze
    PATTERNS_GO = "HeapScope.config.ignore_patterns, or under ignore_patterns in a --config file"

    attr_reader :holders, :set_aside, :findings

    # For Snapshots, oldest first. They give holders if all have a profile.
    def self.of(snapshots, **options)
      profiles = snapshots.map { |snapshot| Native::Profile.from(snapshot.profile) } if snapshots.all?(&:profile)
      capped = snapshots.any? { |snapshot| snapshot.census&.[](:capped) }
      new(Native, snapshots.map(&:figures), profiles, capped:, **options)
    end

    # The core's `Settings`, which `facts` belong to, and the Program that it asks. `here` is for this process.
    def self.question(config:, here: false, unbounded: {}, **facts)
      off = SWITCHES.reject { |_, setting| config.public_send(setting) }.keys
      [{ min_cycles: config.min_retention_cycles, off:, patterns_go: PATTERNS_GO, **facts },
       Program.new(config, here:, unbounded:)]
    end

    # `source.diagnose` takes a question, and then `arguments`. A block may add to the holders' rows.
    def initialize(source, *arguments, **question)
      @answer = source.diagnose(*Diagnosis.question(**question), *arguments)
      yield @answer[:holders] if block_given?
      @holders, @set_aside = @answer.values_at(:holders, :set_aside).map { |rows| rows.map { |row| holder(row) } }
      @findings = @answer[:findings].map { |row| Finding.new(**row, holder: row[:holder] && holders[row[:holder]]) }
    end

    # One of the core's figures or flags, such as :samples or :complete.
    def [](key) = @answer.fetch(key)

    def native_leaks = self[:native_leaks].map { |row| NativeLeak.new(row) }

    def suspects = self[:suspects].map { _1.merge(_1.slice(:severity, :classification).transform_values(&:to_sym)) }

    # `{name, series, trend, delta}` for each class in :class_series or :persistent, most growth first.
    def class_rows(key) = self[key].map { |row| row.merge(trend: Trends.symbolize(row[:trend])) }

    private

    def holder(row) = (@sites ||= SiteRows.new).holder(row)
  end

  # The core's rows of allocation sites, as reports show them.
  class SiteRows
    def initialize
      @short = LibraryPaths.shortener
    end

    def shorten(site) = site&.sub(/\A.*(?=:\d+\z)/m) { |file| @short[file] }

    def holder(row)
      Holder.new(**row, allocation_sites: for_people(row[:allocation_sites]), entry_site: shorten(row[:entry_site]))
    end

    def for_people(rows)
      rows.map do |row|
        row.merge(row.slice(:site, :allocated_in).transform_values { |site| shorten(site) },
                  row.slice(:classes, :class_bytes).transform_values { |table| table.transform_keys(&:name) })
      end
    end
  end
  private_constant :Diagnosis, :SiteRows
end
