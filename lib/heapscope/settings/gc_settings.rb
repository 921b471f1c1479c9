# frozen_string_literal: true

module HeapScope
  # The `RUBY_GC_*` variables of each Ruby, and the values that it takes from an environment.
  class GcSettings
    PREFIX = "RUBY_GC_"
    # From Ruby 3.3, each size of slot has a heap with a variable of its own.
    HEAPS = 5
    RATIO = "RUBY_GC_HEAP_REMEMBERED_WB_UNPROTECTED_OBJECTS_LIMIT_RATIO"
    # Each has its default. One that is a Float also has the bounds that it must be above and at most, and whether it
    # may be 0. A bound may be another setting.
    RULES = {
      HEAP_FREE_SLOTS: [4096], HEAP_GROWTH_FACTOR: [1.8, 1], HEAP_GROWTH_MAX_SLOTS: [0],
      HEAP_FREE_SLOTS_MIN_RATIO: [0.2, 0, 1], HEAP_FREE_SLOTS_MAX_RATIO: [0.65, :HEAP_FREE_SLOTS_MIN_RATIO, 1],
      HEAP_FREE_SLOTS_GOAL_RATIO: [0.4, :HEAP_FREE_SLOTS_MIN_RATIO, :HEAP_FREE_SLOTS_MAX_RATIO, true],
      HEAP_OLDOBJECT_LIMIT_FACTOR: [2.0, 0, nil, true],
      MALLOC_LIMIT: [16 << 20], MALLOC_LIMIT_MAX: [32 << 20], MALLOC_LIMIT_GROWTH_FACTOR: [1.4, 1],
      OLDMALLOC_LIMIT: [16 << 20], OLDMALLOC_LIMIT_MAX: [128 << 20], OLDMALLOC_LIMIT_GROWTH_FACTOR: [1.2, 1]
    }.transform_keys { "#{PREFIX}#{_1}" }.freeze
    # What C's `strtoll` and `strtod` read whole, with Ruby's units.
    WHOLE = /\A\s*\+?(0x\h+|0[0-7]*|[1-9]\d*)([kmg])?\s*\z/i
    DECIMAL = /\A\s*\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\z/i
    UNITS = { "k" => 1 << 10, "m" => 1 << 20, "g" => 1 << 30 }.freeze

    # Names in a sentence. The heaps' variables are given by their first and last.
    def self.list(names) = names.size == HEAPS ? "#{names.first} to #{names.last}" : names.join(" and ")

    # `ruby` is a version, such as "3.4".
    def initialize(ruby = RUBY_VERSION)
      @has_heaps = (ruby.split(".").map(&:to_i) <=> [3, 3]) >= 0
    end

    def init_slots = @has_heaps ? Array.new(HEAPS) { "#{PREFIX}HEAP_#{_1}_INIT_SLOTS" } : ["#{PREFIX}HEAP_INIT_SLOTS"]

    # What sets the limit on old objects that have no write barrier.
    def unprotected_limit = [@has_heaps ? RATIO : "#{PREFIX}HEAP_OLDOBJECT_LIMIT_FACTOR"]

    def defaults = rules.transform_values(&:first)

    # The variables of `env` that this Ruby obeys, with their values as it reads them.
    def taken_from(env)
      rules.each_with_object({}) do |(name, (default, *bounds)), taken|
        text = env.fetch(name, "").b
        bounds = bounds.map { (_1 in Symbol) ? defaults.merge(taken).fetch("#{PREFIX}#{_1}") : _1 }
        value = (default in Float) ? decimal(text, *bounds) : whole(text)
        taken[name] = value if value
      end
    end

    private

    def rules = { **init_slots.to_h do
                      [_1, [10_000]]
                    end, **RULES, **(@has_heaps ? { RATIO => [0.01, 0, nil, true] } : {}) }

    def whole(text)
      digits, unit = WHOLE.match(text)&.captures
      value = digits && (Integer(digits) * UNITS.fetch(unit&.downcase, 1))
      value if value&.positive?
    end

    def decimal(text, above, most = nil, may_be_zero = nil)
      value = DECIMAL.match(text) { |match| "0#{match[1].chomp(".")}#{match[2]}".to_f } or return
      value if (may_be_zero && value.zero?) || (value > above && (..most).cover?(value))
    end
  end
  private_constant :GcSettings
end
