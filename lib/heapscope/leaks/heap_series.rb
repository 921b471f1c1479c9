# frozen_string_literal: true

require_relative "workload"

module HeapScope
  # Finds what grows across heaps of a process that was serving requests. It keeps each heap's profile, and only the
  # newest graph.
  class HeapSeries
    include HeapFriend

    Entry = Struct.new(:name, :origin, :profile, :lost_lines)
    # A shorter run says nothing about an hour.
    MIN_SECONDS_FOR_RATE = 1
    # The fewest heaps that give a trend.
    MIN_HEAPS = 3
    IDLE = "The process did next to no work between the captures, so they show nothing. Watch it under traffic."
    SENSITIVITY = "The smallest leak that this run could see is"

    def initialize(config: HeapScope.config)
      @config = config
      @entries = []
    end

    # Takes a Heap, and the name that notes call it by.
    def add(heap, name)
      native = heap.native
      entry = Entry.new(name, native.origin, native.profile, native.lost_lines)
      @entries << entry
      @newest = native if in_order.last.equal?(entry)
      self
    end

    # `remarks` are added to the limitations. `facts` are for the core's settings.
    def report(metadata = {}, remarks = [], **facts)
      facts = { live: true, work: workload.series, seconds:, **facts }
      builder(Diagnosis.new(@newest, in_order.map(&:profile), config: @config, **facts), remarks)
        .build({ kind: "leaks", captures: @entries.size, seconds: }.compact.merge(metadata))
    end

    private

    def workload = Workload.new(in_order.map(&:origin), seconds)

    def builder(diagnosis, remarks)
      report = Analysis.new(in_order.values_at(0, -1).map { |entry| snapshot(entry) }, diagnosis).builder
      add_paces(report.attributes)
      report.note(remarks).doubt(doubts).note(lost_lines, notes, sensitivity(diagnosis[:floor], report.attributes))
            .add(fragmentation: nil, summary: summary(diagnosis, report.attributes))
    end

    def add_paces(attributes)
      attributes[:findings].each { |finding| finding.derived.concat(pace(rate_of(finding, attributes))) }
    end

    def dumps? = @entries.any? { |entry| entry.origin[:is_dump] }
    def lacks_counts? = !dumps? && !@entries.all? { |entry| entry.origin.dig(:usage, :memory, :native_in_use) }
    def times = @entries.map { |entry| entry.origin[:captured_at] }
    def unordered? = times.all? && times != times.sort

    # A dump's time is only its file's, which copying changes. So dumps stay in the order that they were given in.
    def in_order = unordered? && !dumps? ? @entries.sort_by.with_index { |_, index| [times[index], index] } : @entries

    def seconds = ((times.max - times.min).round(1) if times.all? && !dumps?)

    # `bytes` are for the whole run. Nil where its length is not known.
    def hourly(bytes) = ("#{Format.bytes(bytes * 3600 / seconds)} an hour" if seconds.to_f >= MIN_SECONDS_FOR_RATE)

    def rate_of(finding, attributes)
      holder = finding.holder
      return holder.bytes_per_cycle + holder.native_bytes_per_cycle if holder

      OutsideHeap.leak_of(finding, attributes[:native_leaks])&.bytes_per_cycle
    end

    def pace(bytes_per_capture)
      rate = hourly(bytes_per_capture * (@entries.size - 1)) if bytes_per_capture && @entries.size > 2
      rate ? ["about #{rate}, at the pace of these #{Format.plural(seconds, "second")}"] : []
    end

    # It leaves out what `doubts` speaks of, so that a Diff does not say the same again.
    def snapshot(entry)
      time = entry.origin[:captured_at] unless unordered? && dumps?
      process = entry.origin.slice(:ruby, (:pid if processes.one?)).compact
      Snapshot.new(**entry.profile.sample,
                   id: entry.name, mode: :deep, timestamp: Time.at(time || 0).utc, process:)
    end

    def summary(diagnosis, attributes)
      { samples: @entries.size, objects_checked: attributes[:diff].after.census[:objects],
        paths_checked: diagnosis[:paths], floor_bytes: diagnosis[:floor], **attributes[:summary].slice(:memory_parts) }
    end

    # What is wrong with the heaps themselves.
    def doubts
      mixed = @entries.map { |entry| entry.origin[:is_dump] }.uniq.size > 1
      {
        IDLE => @entries.size >= MIN_HEAPS && processes.one? && workload.idle?,
        "The same heap was given more than once." => repeated?,
        "Dumps and saved heaps have different paths, so they cannot be compared." => mixed,
        "The heaps come from different processes: #{processes.join(", ")}." => !mixed && processes.size > 1,
        "By their files' times, the dumps are not in time order. They were read as given." => unordered? && dumps?
      }.select { |_, applies| applies }.keys
    end

    def repeated? = @entries.uniq { |entry| [entry.origin, (entry.name if entry.origin[:is_dump])] } != @entries

    # The first heap of each.
    def processes = @entries.select { _1.origin[:process] }.uniq { _1.origin[:process] }.map(&:name)

    def lost_lines
      @entries.filter_map(&:lost_lines).tally.map do |reason, count|
        "#{Format.plural(count, "capture")} had no lines, because #{Format.plain(reason)}."
      end
    end

    def notes
      [("The heaps were not given in time order, and were sorted." if unordered? && !dumps?),
       (HeapOutline::DUMP_NOTE if dumps?),
       ("Native memory was not checked, because not every heap has the allocator's counts." if lacks_counts?)]
    end

    def sensitivity(floor, attributes)
      return if attributes[:inconclusive] || attributes.values_at(:holders, :native_leaks).any?(&:any?)

      steady, uneven = floor.values_at(:doubt, :uneven).map { |bytes| Format.bytes(bytes) }
      rate = hourly(floor[:doubt])
      "#{SENSITIVITY} #{steady} in all#{" (#{rate})" if rate}" \
        "#{", or #{uneven} if it grows unevenly" if uneven != steady}. A longer run sees slower ones."
    end
  end
end
