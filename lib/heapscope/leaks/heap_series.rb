# frozen_string_literal: true

require_relative "workload"

module HeapScope
  # Finds what grows across heaps of a process that was serving requests. It keeps each heap's profile, and only one
  # graph.
  class HeapSeries
    include HeapFriend

    # `source` is the path of a file that can be read again, or else the graph, for as long as it is the newest.
    Entry = Struct.new(:name, :source, :index, :origin, :lost_lines, keyword_init: true)
    # A shorter run says nothing about an hour.
    MIN_SECONDS_FOR_RATE = 1
    # The fewest heaps that give a trend.
    MIN_HEAPS = 3
    IDLE = "The process did next to no work between the captures, so they show nothing. Watch it under traffic."
    SENSITIVITY = "The smallest leak that this run could see is"

    # Yields a series. Its memory is gone afterwards.
    def self.open
      yield series = new
    ensure
      series&.release
    end

    def initialize(config: HeapScope.config)
      @config = config
      @native = Native::Series.new
      @entries = []
      @last_read = nil
    end

    # Takes a Heap, and the name that notes call it by.
    def add(heap, name) = enter(name:, source: heap.native, **@native.add(heap.native))

    # As `add`, for a file. It first frees the graph of the file before. A block is as for `Heap.load`.
    def read(path, name = path, &)
      File.file?(path) ? enter(name:, source: path, **load(path, &)) : add(Heap.load(path, &), name)
    end

    # In the order that the heaps were given in.
    def origins = @entries.map(&:origin)

    def release = @native.release

    # `remarks` are added to the limitations. `facts` are for the core's settings.
    def report(metadata = {}, remarks = [], **facts)
      graph = newest_graph
      facts = { live: true, work: workload.series, seconds:, **facts }
      builder(Diagnosis.new(@native, in_order.map(&:index), graph, config: @config, **facts), remarks)
        .build({ kind: "leaks", captures: @entries.size, seconds: }.compact.merge(metadata))
    end

    private

    def enter(**fields)
      @entries << Entry.new(**fields)
      in_order[...-1].each { |entry| entry.source = nil unless entry.source.is_a?(String) }
      self
    end

    def load(path, &)
      @last_read = nil
      HeapFile.read(path, @native, &).tap { |added| @last_read = added[:index] }
    end

    # Nil stands for that of the file which was read last.
    def newest_graph
      newest = in_order.last
      return newest.source unless newest.source.is_a?(String)

      newest.index = load(newest.source)[:index] unless newest.index == @last_read
      nil
    end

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
      Snapshot.new(**@native.sample(entry.index),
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
