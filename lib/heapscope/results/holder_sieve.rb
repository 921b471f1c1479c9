# frozen_string_literal: true

module HeapScope
  # Splits the core's rows of what grew into holders and those that are set aside.
  class HolderSieve
    IGNORED = "It matches ignore_patterns or ignored_classes."
    UNCOLLECTED = "A GC prunes this table of the VM's, and none was forced."

    # Rows for the detectors. `kept` is nil if the run did not look for holders.
    attr_reader :kept, :excused

    def initialize(rows, config:, collected:)
      @config = config
      @collected = collected
      judged = rows&.map { |row| row.merge(reason: row[:reason] || reason(row)) }
      @excused, @kept = judged&.partition { |row| row[:reason] } || [[], nil]
    end

    def holders = @holders ||= (kept || []).map { |row| holder(row) }
    def set_aside = excused.map { |row| holder(row) }

    private

    def reason(row)
      names = [row[:path], row[:heaviest_path], row.dig(:traits, :growing_classes, 0, :name)]
      return IGNORED if names.any? { |name| @config.ignore_class?(name) }

      UNCOLLECTED if row.dig(:traits, :needs_gc) && !@collected
    end

    def holder(row) = Holder.new(**row, allocation_sites: SiteRows.for_people(row[:allocation_sites]))
  end
  private_constant :HolderSieve
end
