# frozen_string_literal: true

module HeapScope
  # What the running Ruby says about its memory.
  module Runtime
    # CRuby, which is the only Ruby that the gem loads on.
    class MRI
      def engine = RUBY_ENGINE
      def gc_stat = GC.stat
      def rss_bytes = Native::Run.rss_bytes
      def process_metadata = ProcessInfo.current

      def memsize_of(object) = object_space.memsize_of(object)

      # The objects that `object` refers to directly, without the VM's internal ones.
      def reachable_objects_from(object)
        object_space.reachable_objects_from(object).to_a.grep_v(ObjectSpace::InternalObjectWrapper)
      end

      def each_object(klass = nil, &) = ObjectSpace.each_object(*[klass].compact, &)

      # `{file, line, method_id}` for an object that was allocated while tracing, and otherwise nil.
      def allocation_info(object)
        site = Native::Tracer.site_of(object)
        site && { file: site[:file], line: site[:line], method_id: site[:method].to_sym }
      end

      def start_allocation_tracing = AllocationTracer.start!
      def stop_allocation_tracing = AllocationTracer.stop!

      # Each predicate says whether this Ruby can do it, not whether it is being done.
      def allocation_tracing? = AllocationTracer.available?
      def reachable_objects? = object_space.respond_to?(:reachable_objects_from)
      def memsize? = object_space.respond_to?(:memsize_of)
      def rss_tracking? = !rss_bytes.nil?
      def each_object? = ObjectSpace.respond_to?(:each_object)
      def gc_stat? = GC.respond_to?(:stat)

      private

      # It is loaded on first use, because it adds methods to ObjectSpace.
      def object_space
        require "objspace" unless ObjectSpace.respond_to?(:memsize_of)
        ObjectSpace
      end
    end
    private_constant :MRI

    def self.current = @current ||= MRI.new
    def self.reset! = @current = nil
  end
end
