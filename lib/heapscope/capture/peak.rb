# frozen_string_literal: true

require_relative "peak/sites"

module HeapScope
  # The most memory that a block had in use, what held it, and the lines that made it.
  class Peak
    include JsonOutput

    # A watch needs no block: any code may run between `start` and `finish`, on any thread.
    def self.of(block)
      watch = Native::Peak.new
      watch.start(LibraryPaths.prefixes, false)
      watch.around(&block)
      new(watch.finish)
    ensure
      watch&.stop
    end

    attr_reader :bytes, :holders, :garbage_bytes, :sites, :limitations

    # `figures` are the core's.
    def initialize(figures)
      @bytes, holders, lost = figures.values_at(:bytes, :holders, :slots_lost)
      lines = Sites.new(figures[:lines])
      @holders, @sites = Ractor.make_shareable([holders, lines.by_site])
      @garbage_bytes = (sites.sum { _1[:garbage_bytes] } if figures[:walked_at] || bytes.zero?)
      @limitations = [*("The slots of Ruby's objects are not all counted: #{lost}." if lost)].freeze
      @fields = { bytes:, **figures.slice(:seconds, :curve), holders:, garbage_bytes:, sites:, lines: lines.to_a,
                  notes: PeakOutline.notes(figures), limitations: }
      Ractor.make_shareable(@fields)
      freeze
    end

    def to_h = @fields.merge(advice: outline.advice)
    def to_text = outline.to_text
    alias to_s to_text

    # One page with the same, the curve over time and a flame graph, which works offline. Returns `path`.
    def save_html(path) = AtomicFile.write(path, Page::PeakPage.new(outline).to_s)

    def inspect = "#<#{self.class} #{Format.bytes(bytes)}>"

    private

    def outline = PeakOutline.new(@fields)
  end
end
