# frozen_string_literal: true

module HeapScope
  # The most memory that a block had in use, and the lines whose memory was live at that moment.
  class Peak
    include JsonOutput

    NO_LINE = "(no line)"
    private_constant :NO_LINE

    def self.of(block)
      prefixes = LibraryPaths.prefixes
      sampler = Native::Peak.new
      sampler.start(prefixes)
      block.call
      new(sampler.finish)
    ensure
      sampler&.stop
    end

    attr_reader :bytes, :sites, :limitations

    # `figures` are the core's.
    def initialize(figures)
      @bytes, @seconds, @curve, lost = figures.values_at(:bytes, :seconds, :curve, :slots_lost)
      @stacks = stacks(figures[:sites])
      sums = @stacks.group_by { |lines, _| lines.first }.map { |site, rows| { site:, bytes: rows.sum(&:last) } }
      @sites = Ractor.make_shareable(sums.sort_by { |row| -row[:bytes] })
      @limitations = [*("The slots of Ruby's objects are not all counted: #{lost}." if lost)].freeze
      freeze
    end

    def to_h = { bytes:, seconds: @seconds, sites:, curve: @curve.dup, limitations: }

    def to_text
      heading = "#{headline}  #{Format.sparkline(highs)}".rstrip
      Layout.text([heading, *(["", *live.lines] if sites.any?), *limitations])
    end
    alias to_s to_text

    # One page with the curve over time and a flame graph, which works offline. Returns `path`.
    def save_html(path) = AtomicFile.write(path, Page::PeakPage.new(headline, live, to_h, @stacks).to_s)

    def inspect = "#<#{self.class} #{Format.bytes(bytes)}>"

    private

    # Each is the app's line, the library's line if that allocated, and their bytes.
    def stacks(rows)
      short = LibraryPaths.shortener
      rows.map do |site, bytes|
        [site ? ["#{short[site[:file]]}:#{site[:line]}", *site[:allocated_in]&.then(&short)] : [NO_LINE], bytes]
      end
    end

    def headline = "Peak: #{Format.bytes(bytes)} above the start, in a run of #{Format.count(@seconds * 1000)} ms"
    def live = Shares.new("Live at that moment (estimated from samples)", sites, :bytes, whole: bytes)

    # Thinning the curve evenly could drop its top.
    def highs = @curve.each_slice(@curve.size.fdiv(Format::SPARKLINE_WIDTH).ceil.clamp(1..)).map(&:max)
  end
end
