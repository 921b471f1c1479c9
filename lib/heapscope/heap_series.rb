# frozen_string_literal: true

module HeapScope
  # Finds what grows across heaps of a process that was serving requests. It keeps each heap's profile, and only the
  # newest graph.
  class HeapSeries
    Entry = Struct.new(:name, :origin, :profile)

    def initialize(config: HeapScope.config)
      @config = config
      @entries = []
    end

    # Takes a Heap, and the name that notes call it by.
    def add(heap, name)
      native = heap.send(:native)
      entry = Entry.new(name, NativeJson.parse(native.origin), native.profile)
      @entries << entry
      @newest = native if in_order.last.equal?(entry)
      self
    end

    # `remarks` are added to the limitations.
    def report(metadata = {}, remarks = [])
      answer = NativeJson.parse(@newest.holders(in_order.map(&:profile)))
      analysis = Analysis.new(in_order.map { snapshot(_1) }, config: @config, holder_rows: answer[:holders], live: true)
      attributes = analysis.report_attributes.except(:fragmentation)
      attributes[:limitations] += remarks + doubts + notes(answer[:floor], attributes)
      attributes[:inconclusive] ||= doubts.any?
      Report.new(**attributes, summary: summary(analysis, answer[:floor]),
                               metadata: { kind: "leaks", captures: @entries.size, seconds: }.compact.merge(metadata))
    end

    private

    def dumps? = @entries.any? { |entry| entry.origin[:is_dump] }
    def times = @entries.map { |entry| entry.origin[:captured_at] }
    def unordered? = times.all? && times != times.sort

    # A dump's time is only its file's, which copying changes. So dumps stay in the order that they were given in.
    def in_order = unordered? && !dumps? ? @entries.sort_by { |entry| entry.origin[:captured_at] } : @entries

    def seconds = ((times.max - times.min).round(1) if times.all? && !dumps?)

    def snapshot(entry)
      Snapshot.new(**entry.profile.sample.except(:paths), id: entry.name, mode: :deep,
                                                          timestamp: Time.at(entry.origin[:captured_at] || 0).utc,
                                                          process: entry.origin.slice(:pid, :ruby).compact)
    end

    def summary(analysis, floor)
      { samples: @entries.size, objects_checked: analysis.snapshots.last.census[:objects],
        paths_checked: in_order.last.profile.sample[:paths], floor_bytes: floor.transform_values(&:round) }
    end

    # What makes the run inconclusive.
    def doubts
      mixed = @entries.map { |entry| entry.origin[:is_dump] }.uniq.size > 1
      {
        "Two heaps show only what grew once. A trend needs three, and eight are better." => @entries.size < 3,
        "Dumps and saved heaps have different paths, so they cannot be compared." => mixed,
        "The heaps come from different processes: #{processes.join(", ")}." => !mixed && processes.size > 1,
        "By their files' times, the dumps are not in time order. They were read as given." => unordered? && dumps?
      }.select { |_, applies| applies }.keys
    end

    # The first heap of each.
    def processes = @entries.select { _1.origin[:process] }.uniq { _1.origin[:process] }.map(&:name)

    def notes(floor, attributes)
      [
        ("The heaps were not given in time order, and were sorted." if unordered? && !dumps?),
        (HeapText::DUMP_NOTE if dumps?),
        (sensitivity(floor) if @entries.size > 2 && attributes[:holders].empty?)
      ].compact
    end

    def sensitivity(floor)
      steady, uneven = floor.values_at(:steady, :uneven).map { |bytes| Format.bytes(bytes) }
      hourly = " (#{Format.bytes(floor[:steady] * 3600 / seconds)} an hour)" if seconds&.positive?
      "The smallest leak that this run could see is #{steady} in all#{hourly}" \
        "#{", or #{uneven} if it grows unevenly" if uneven != steady}. A longer run sees slower ones."
    end
  end
  private_constant :HeapSeries
end
