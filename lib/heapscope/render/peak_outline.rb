# frozen_string_literal: true

module HeapScope
  # What is said of a peak, in its text and on its page.
  class PeakOutline
    GARBAGE = "garbage, which nothing held"
    # Held memory and garbage each get advice if they have this share of the peak.
    WORTH_ADVICE = 0.25
    # The holders are the peak's own if this share of it was in use when they were read.
    NEAR = 0.9
    # A longer run is given in seconds.
    SHORT_SECONDS = 10
    private_constant :GARBAGE, :WORTH_ADVICE, :NEAR, :SHORT_SECONDS

    # What the holders cannot tell. `figures` are the core's.
    def self.notes(figures)
      bytes, level, lost = figures.values_at(:bytes, :walked_at, :walk_lost)
      return doubts(figures) if (level || 0) >= bytes * NEAR

      why = lost || (level ? "they had let go by the next reading" : "it is too small to be worth a walk of this heap")
      return ["Holders and garbage are not told apart in this peak: #{why}."] unless level

      ["The holders were read at #{Format.percent(level, bytes)} of the peak, and the rest goes by its line: #{why}."]
    end

    def self.doubts(figures)
      garbage = figures[:lines].sum { _1[:is_garbage] ? _1[:bytes] : 0 }
      return [] unless figures[:is_blind] && garbage > figures[:bytes] * WORTH_ADVICE

      ["A GC ran before the holders could be read, so a variable may have held some of the garbage."]
    end
    private_class_method :doubts

    attr_reader :fields

    # `fields` are those of the peak's `to_h`. A whole program's also have `loaded_bytes`.
    def initialize(fields)
      @fields = fields
      @bytes = fields[:bytes]
      @garbage, @held = fields[:lines].partition { _1[:garbage] }
    end

    def headline = "Peak: #{Format.bytes(@bytes)} above the start, in a run of #{duration}"
    def remarks = fields[:notes] + fields[:limitations]

    def duration
      seconds = fields[:seconds]
      seconds < SHORT_SECONDS ? "#{Format.count(seconds * 1000)} ms" : "#{Format.count(seconds)} s"
    end

    # Each row's `site` is its words. The holders come first, and then the lines of what they held and of the garbage.
    def lists
      lines = { (told_apart? ? "Lines of what was held" : "Lines") => @held, "Lines of the garbage" => @garbage }
      lines = lines.reject { |_, rows| rows.empty? }.map do |title, rows|
        Shares.new("#{title} (#{classes(rows)})", rows.map { line_row(_1) }, :bytes)
      end
      [*holders, *lines]
    end

    # The larger part comes first.
    def advice
      return [] unless told_apart?

      parts = [@held, @garbage].select { sum(_1) > @bytes * WORTH_ADVICE }
      parts.sort_by { -sum(_1) }.map { _1.equal?(@held) ? loading_advice || held_advice : garbage_advice }
    end

    def to_text
      steps = advice.map { Format.wrap(_1, 110) }
      Layout.text("#{headline}  #{Format.sparkline(highs)}".rstrip, *lists.map(&:lines), *steps, remarks)
    end

    private

    def told_apart? = !fields[:garbage_bytes].nil?
    def library?(line) = line[:within] || LibraryPaths.library_in(line[:site])
    def sum(rows) = rows.sum { _1[:bytes] }
    def place(line) = Format.plain(line[:within] ? "#{line[:within]}, from #{line[:site]}" : line[:site])
    def line_row(line) = { site: place(line), detail: classes([line]), bytes: line[:bytes] }

    def classes(lines)
      totals = lines.each_with_object({}) { |line, all| all.merge!(line[:classes]) { |_, a, b| a + b } }
      notable = totals.select { |_, bytes| bytes * 100 >= sum(lines) }
      ClassWords.shares(notable.sort_by { |name, bytes| [-bytes, name] }.to_h, sum(lines))
    end

    def holders
      rows = fields[:holders].map do |holder|
        { site: Format.plain(holder[:path]), detail: holder[:class_name]&.then { ClassWords.of(_1) },
          bytes: holder[:bytes] }
      end
      rows << { site: GARBAGE, bytes: sum(@garbage) } if @garbage.any?
      return if rows.empty?

      Shares.new("Holders at that moment (estimated from samples)", rows.sort_by { -_1[:bytes] }, :bytes,
                 nouns: ["smaller holder"])
    end

    # Loaded code has no one holder, and much of it is in no object.
    def loading_advice
      loaded = fields.fetch(:loaded_bytes, 0)
      "#{Format.bytes(loaded)} came from loading code. Only loading less would save that." if loaded * 2 > sum(@held)
    end

    def held_advice
      holder = fields[:holders].first
      size = Format.bytes(holder[:bytes])
      return "#{subject(holder)} held #{size} at once, which no GC can free. #{held_cure}" if holder[:class_name]

      "#{size} was in no Ruby object that lasted, so a GC would not free it. Give the call at #{place(@held.first)} " \
        "less at a time, and close or free what it makes sooner."
    end

    def subject(holder)
      path, name = holder.values_at(:path, :class_name)
      path.end_with?("stack>") ? "A result that was in no variable yet (#{ClassWords.of(name)})" : Format.plain(path)
    end

    def held_cure
      site, within = @held.first.values_at(:site, :within)
      return "Work in batches or stream, and let go of each part when it is done." unless library?(@held.first)

      taker = within ? "the call at #{Format.plain(site)}" : "the program"
      "Give #{taker} less at a time, or use the library's way to stream."
    end

    def garbage_advice
      line = @garbage.first
      cure = "Make fewer temporary objects there: append to one buffer, change in place, or clear a used String."
      cure = "That is a library's work, so give it less to do, or have the GC run sooner." if library?(line)
      "#{Format.bytes(sum(@garbage))} was garbage that waited for a GC, and #{place(line)} made most. #{cure}"
    end

    # Thinning the curve evenly could drop its top.
    def highs
      curve = fields[:curve]
      curve.each_slice(curve.size.fdiv(Format::SPARKLINE_WIDTH).ceil.clamp(1..)).map(&:max)
    end
  end
end
