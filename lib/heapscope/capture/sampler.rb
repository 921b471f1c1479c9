# frozen_string_literal: true

module HeapScope
  # Takes a series of samples of this process. They stay in native memory until a snapshot is asked for, so that no
  # sample sees an earlier one.
  class Sampler
    SHARED_PROCESS = "Other threads were alive, and the counts are the whole process's."

    attr_reader :config, :force_gc, :size

    # Yields a sampler. Its hook and its memory are gone afterwards, however the block ends.
    def self.open(**options)
      sampler = new(**options)
      yield sampler
    ensure
      sampler&.release
    end

    # `graph` counts what the roots reach, and finds holders. `block` is the Proc under test, whose variables count.
    def initialize(mode:, force_gc:, graph:, config:, block: nil)
      @mode = mode
      @force_gc = force_gc
      @graph = graph && mode != :production_safe && !config.production_safe?
      @config = config
      @block = block
      @native = Native::Run.new(config.max_objects, config.max_edges, config.max_graph_depth, config.max_pause_ms&.to_f,
                                with_usage?)
      @size = 0
      @limitations = []
      @capped = false
    end

    # Gives the sample's index. `last` keeps the graph, which holders' retained sizes and sites come from.
    # With `may_wait`, any other graph stays until the next sample, which finds its paths on another core.
    def sample(last: false, may_wait: false)
      collect
      count(last, may_wait)
      (@size += 1) - 1
    end

    # A sample of `GC.stat` and RSS alone.
    def sample_counters
      @native.read_counters
      (@size += 1) - 1
    end

    def collect
      return unless @force_gc

      Native::Run.scrub_stack
      Native::Run.collect
    end

    # Ask `LibraryPaths` for the prefixes before the first sample, because RubyGems keeps some of its answers.
    def record_sites(library_prefixes)
      lose_sites(@graph ? @native.record_sites(library_prefixes) : "they come from the graph, which was not walked")
    end

    # From now on, `malloc` is sampled once native memory is suspect. `cycles` is their number, if that is fixed.
    def watch_malloc(library_prefixes, cycles) = @native.watch_malloc(library_prefixes, cycles)

    # For after each sample of such a run, with the cycles so far.
    def note_malloc(cycles) = unmeasured { @native.note_malloc(cycles) }

    # For after the last sample. It forks only if the allocator has kept much.
    def try_giving_back = @native.try_giving_back

    def stop_sites = lose_sites(@native.stop_sites)

    def note_other_threads
      @limitations |= [SHARED_PROCESS] if Thread.list.size > 1
    end

    # Whether every sample so far came from the graph.
    def graph? = @graph

    def snapshots(indexes = 0...@size) = indexes.map { |index| snapshot(index) }
    def ends = snapshots([0, @size - 1])

    # `profile` and `sites` are those of the kept graph.
    def snapshot(index, metadata: {}, profile: false, sites: false)
      measured = @native.sample(index)
      measured[:census]&.merge!(capped: true) if @capped
      Snapshot.new(**measured, id: Random.urandom(8).unpack1("H*"), timestamp: time(measured[:timestamp]),
                               mode: @mode, metadata:, limitations: @limitations.dup, process: ProcessInfo.current,
                               sampled: @capped, profile: (@native.profile if profile),
                               allocation_sites: sites ? site_table : {})
    end

    # Leaves the memory that the block takes out of later samples' RSS.
    def unmeasured
      before = Native::Run.rss_bytes
      yield.tap { @native.discount_rss(Native::Run.rss_bytes - before) if before }
    end

    def diagnosis(indexes = 0...@size, **facts)
      redactor = config.redactor if config.inspect_values
      Diagnosis.new(@native, indexes.to_a, **question, **facts) do |holders|
        unmeasured { SampleKeys.new(redactor, @block).add_to(holders) } if redactor
      end
    end

    # Whether a run that chooses its own length must go on, and for what. Code that had no bound is not read again
    # before the diagnosis.
    def outlook(**facts)
      unmeasured { @native.outlook(*Diagnosis.question(**question, **facts, unbounded: @unbounded ||= {})) }
    end

    # The core's answer to a Survey, from the kept graph, which is gone afterwards. Nil if that cannot give it.
    def survey(objects, question) = @native.survey(objects, question)

    def release = @native.release

    private

    # glibc looks at every free block to count its bytes, so a sample that must be quick does not ask it.
    def with_usage?
      is_quick = %i[lightweight production_safe].include?(@mode) || config.production_safe?
      !config.max_pause_ms && (force_gc || !is_quick)
    end

    def question = { config:, here: true, forced_gc: force_gc, capped: @capped }

    def count(last, may_wait)
      @graph ? @native.walk(@block, last, may_wait) : cap(@native.count)
    rescue AnalysisLimitError => e
      raise unless @graph # A census has nothing smaller to fall back on.

      cap(e.message)
      retry
    rescue CapabilityError => e
      @graph = false
      @limitations |= ["#{e.message.sub(/\A./, &:upcase)}."]
      @native.read_counters
    end

    # Time.at(Float) would leave some thirty Rationals and Integers for the next census to count.
    def time(seconds) = Time.at(seconds.floor, (seconds % 1 * 1e6).floor).utc

    def cap(reason)
      return unless reason

      @graph = false
      @capped = true
      @limitations |= ["The heap was read only in part: #{reason}."]
    end

    def site_table
      sites = @native.sites
      sites.empty? ? {} : SiteRows.new.for_people(sites).to_h { |row| [row[:site], row] }
    end

    def lose_sites(reason)
      @limitations |= ["No allocation sites: #{reason.delete_suffix(".")}."] if reason
    end
  end
  private_constant :Sampler
end
