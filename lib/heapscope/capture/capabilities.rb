# frozen_string_literal: true

module HeapScope
  # What this Ruby lets heapscope do.
  class Capabilities
    include JsonOutput

    NAMES = %i[engine ruby_version allocation_tracing reachable_objects memsize rss_tracking each_object gc_stat
               dump_all object_id_stable_across_restart].freeze
    private_constant :NAMES

    def initialize(runtime = Runtime.current)
      @runtime = runtime
    end

    def engine = @runtime.engine
    def ruby_version = RUBY_VERSION
    def allocation_tracing = @runtime.allocation_tracing?
    def reachable_objects = @runtime.reachable_objects?
    def memsize = @runtime.memsize?
    def rss_tracking = @runtime.rss_tracking?
    def each_object = @runtime.each_object?
    def gc_stat = @runtime.gc_stat?

    # It comes from the same library as `memsize_of`.
    def dump_all = @runtime.memsize?
    def object_id_stable_across_restart = false

    def to_h = NAMES.to_h { |name| [name, public_send(name)] }

    def to_s
      Table.columns(to_h.map { |name, value| [name, { true => "yes", false => "no" }.fetch(value, value)] }).join("\n")
    end
  end
end
