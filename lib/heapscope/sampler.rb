# frozen_string_literal: true

module HeapScope
  # Takes a series of samples of this process. They stay in native memory until `snapshots` is called, so that no
  # sample sees an earlier one.
  class Sampler
    # What the samples could not do, as sentences.
    attr_reader :limitations

    # Yields a sampler. Its hook and its memory are gone afterwards, however the block ends.
    def self.open(**options)
      sampler = new(**options)
      yield sampler
    ensure
      Thread.handle_interrupt(Object => :never) { sampler&.release }
    end

    # `graph` counts what the roots reach, and finds holders. `block` is the Proc under test, whose variables count.
    def initialize(mode:, force_gc:, graph:, config:, block: nil)
      @mode = mode
      @force_gc = force_gc
      @graph = graph && mode != :production_safe && !config.production_safe?
      @config = config
      @block = block
      @native = Native::Run.new
      @size = 0
      @limitations = []
      @refused = false
    end

    # `last` keeps the graph, which holders' retained sizes and sites come from.
    def sample(last: false)
      Native::Run.collect if @force_gc
      count(last)
      @size += 1
    end

    # Ask `LibraryPaths` for the prefixes before the first sample, because RubyGems keeps some of its answers.
    def record_sites(library_prefixes)
      lose_sites(@native.record_sites(library_prefixes)) if graph?
    end

    def stop_sites = lose_sites(@native.stop_sites)

    # Whether every sample so far came from the graph.
    def graph? = @graph && !@refused

    # Whether the VM could not be read safely, so that some samples have counters alone.
    def refused? = @refused

    def paths_checked = @native.sample(@size - 1)[:paths]
    def snapshots = Array.new(@size) { |index| snapshot(index) }

    def snapshot(index = @size - 1, metadata: {}, profile: false)
      measured = @native.sample(index).except(:paths)
      Snapshot.new(**measured, id: Random.urandom(8).unpack1("H*"), timestamp: Time.at(measured[:timestamp]).utc,
                               mode: @mode, metadata:, limitations: limitations.dup, process: ProcessInfo.current,
                               profile: (@native.profile if profile))
    end

    # The core's rows for what grew, or nil without the graph.
    def holder_rows = (NativeJson.parse(@native.holders(@config.min_retention_cycles)) if graph?)

    def release = @native.release

    private

    def count(last)
      graph? ? @native.walk(@block, last) : @native.count
    rescue CapabilityError => e
      @refused = true
      @limitations |= ["The heap was not read: #{e.message.delete_suffix(".")}."]
      @native.read_counters
    end

    def lose_sites(reason)
      @limitations |= ["No allocation sites: #{reason.delete_suffix(".")}."] if reason
    end
  end
  private_constant :Sampler
end
