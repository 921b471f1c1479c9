# frozen_string_literal: true

module HeapScope
  # Native memory that keeps growing, and that no Ruby holder keeps. Immutable.
  class NativeLeak
    include JsonOutput

    %i[site library bytes_per_cycle series fingerprint].each { |name| define_method(name) { @attributes[name] } }

    def initialize(attributes)
      known = { series: [], other_sites: [], **attributes.slice(*Shapes::NATIVE_LEAK.keys).compact }
      @attributes = Ractor.make_shareable(known, copy: true)
      freeze
    end

    def [](key) = @attributes[key.to_sym]
    def to_h = @attributes.dup

    def ==(other) = other.is_a?(NativeLeak) && to_h == other.to_h
    alias eql? ==
    def hash = fingerprint.hash

    # It is the subject of its finding.
    def to_s = library || "Native memory"
    def inspect = "#<#{self.class} #{Format.plain(self)} #{Format.bytes(bytes_per_cycle, signed: true)} a cycle>"
  end
end
