# frozen_string_literal: true

module HeapScope
  # The topmost path that keeps growing, with its rate, its contents and the lines that allocate them. Immutable.
  class Holder
    include JsonOutput

    DEFAULTS = {
      other_paths: [], series: [], unit: "entries", objects_per_cycle: 0.0, bytes_per_cycle: 0.0, retained_bytes: 0,
      top_classes: [], allocation_sites: []
    }.freeze
    private_constant :DEFAULTS

    Shapes::HOLDER.except(:entry_site, :stored_at, :former_path, :native_bytes_per_cycle, :sources, :sample_keys)
                  .each_key do |name|
      define_method(name) { @attributes[name] }
    end

    # Keys may be Strings or Symbols. Raises InvalidReportError where `new` raises ArgumentError.
    def self.from_h(hash) = new(**Shape.read(hash, Shapes::HOLDER, "holder").slice(*Shapes::HOLDER.keys))

    # Only `path` is needed. Unknown keys are dropped.
    def initialize(**attributes)
      given = Shape.read(attributes, Shapes::HOLDER).compact
      all = { heaviest_path: given[:path], fingerprint: given[:path], **DEFAULTS, **given }
      @attributes = frozen_copy(all.slice(*Shapes::HOLDER.keys))
      freeze
    rescue InvalidReportError => e
      raise ArgumentError, e.message
    end

    # A report from 1.0 has none, and is written back as it was.
    def native_bytes_per_cycle = @attributes.fetch(:native_bytes_per_cycle, 0.0)

    # `{name, bytes}` for the endpoints, jobs or traces that made what it gained, largest first.
    def sources = @attributes.fetch(:sources, [].freeze)

    # What `config.redactor` made of a Hash's newest keys, the newest last. It needs `config.inspect_values` too.
    def sample_keys = @attributes.fetch(:sample_keys, [].freeze)

    def [](key) = @attributes[key.to_sym]
    def to_h = @attributes.dup

    def ==(other) = other.is_a?(Holder) && to_h == other.to_h
    alias eql? ==
    def hash = fingerprint.hash

    def to_s = Format.plain(path)

    def inspect
      "#<#{self.class} #{self} #{Format.bytes(bytes_per_cycle + native_bytes_per_cycle, signed: true)} a cycle>"
    end

    private

    def frozen_copy(value)
      case value
      when Hash then value.transform_values { |item| frozen_copy(item) }.freeze
      when Array then value.map { |item| frozen_copy(item) }.freeze
      when String then value.dup.freeze
      else value
      end
    end
  end
end
