# frozen_string_literal: true

module HeapScope
  module Bounds
    # Reads the bounds of the collections that have grown since this process's earlier captures, for the next one to
    # save. Whoever judges the captures cannot ask the process. It takes a short and limited time, and keeps no graph.
    class Growing
      # Of this thread's CPU time. The collections that gained most are read first.
      SECONDS = 0.25
      # A Set or a Hash of Hashes takes one level more than its owners.
      LEVELS = Chain::MAX_OWNERS + 1
      # How many holders of one object are followed, and how many collections in one class's variable are read.
      MAX_HOLDERS = 2
      MAX_ALIKE = 8
      MAX_QUEUES = 16
      MIN_LENGTH = 16

      # What earlier captures found, so that each one's time goes to the variables that are worth it. Its Hash is
      # replaced and never changed, since two threads may capture at once.
      class Earlier
        # A variable that had no bound is left out of this many captures.
        REST = 8
        MAX_VARIABLES = 1000

        def initialize
          @rests = {}
        end

        # Those that had a bound come first.
        def order(keys)
          @rests = @rests.transform_values { _1&.pred }.reject { |_, rest| rest&.negative? }
          keys.reject { @rests[_1] }.partition { @rests.key?(_1) }.flatten
        end

        def note(key, is_bounded)
          @rests = @rests.merge(key => (REST unless is_bounded)).to_a.last(MAX_VARIABLES).to_h
        end
      end
      EARLIER = Earlier.new
      USES = Uses.new

      # The core's `SavedReading`s. Where the heap cannot be read there are none, and the capture says why.
      def self.readings
        made = GC.stat(:total_allocated_objects)
        new.readings
      rescue Error
        []
      rescue StandardError => e
        Reader.give_up(e)
      ensure
        Native.add_own_objects(GC.stat(:total_allocated_objects) - made) if made
      end

      def initialize
        @links = {}.compare_by_identity
      end

      def readings
        collections = worth_reading
        link(collections)
        variables = by_variable(collections)
        @library = Library.new(SECONDS)
        rows = EARLIER.order(variables.keys).lazy.take_while { !@library.late? }.flat_map { read(_1, variables[_1]) }
        with_uses(rows.to_a, variables)
      end

      private

      # Adds a row for each variable that has no bound, and so may be reported.
      def with_uses(rows, variables)
        @library.allow(Uses::SECONDS)
        bounded = rows.select { _1[:reading][:cap] }.map { _1.slice(:owner, :names) }
        rows + variables.except(*bounded).filter_map do |key, collections|
          chains = collections.max_by { _1.first.length.to_i }
          USES.reading(key, chains.first, @library)&.then { { **key, held_as: held_as(key, chains), reading: _1 } }
        end
      end

      # A Queue's entries are out of sight of the search for Arrays and Hashes. So are a Set's from Ruby 4.0.
      def worth_reading
        grown, queues = Native.grown_collections([Thread::Queue, *(Peek.named("Set") if RUBY_VERSION >= "4")])
        grown + queues.select { Peek.length(_1).to_i >= MIN_LENGTH }.max_by(MAX_QUEUES) { Peek.length(_1) }
      end

      def link(objects)
        link_globals(objects)
        LEVELS.times do
          break if objects.empty?

          Thread.pass
          links = Native.links_to(objects).select do |holder, name, object|
            add_link(holder, link_name(holder, name, object), object)
          end
          objects = links.map(&:first).grep_v(Module)
        end
      end

      def link_globals(objects)
        return if objects.empty?

        global_variables.each { |name| (@links[Native.global(name.name)] ||= []) << [Object, name] }
      end

      def add_link(holder, name, object)
        return if !name || owner_name(holder).start_with?("HeapScope::")

        known = @links[object] ||= []
        known << [holder, name] if known.none? { |other, its| Peek.same?(other, holder) && its == name }
      end

      # C code keeps fields under names that Ruby code cannot read.
      def link_name(holder, name, object)
        return name[/\A[@[:upper:]].*/]&.to_sym if name

        (holder in Hash) ? Chain::ELEMENT : Peek.members(holder).find { |_, value| Peek.same?(value, object) }&.first
      end

      def owner_name(owner) = Format.utf8(Peek.name_of((owner in Module) ? owner : Peek.class_of(owner)).to_s)

      # Each variable that has one of the collections, with the Chains to each collection in it.
      def by_variable(collections)
        chains = collections.map { upwards(Chain.new([unwrapped(_1)], []), LEVELS) }
        groups = chains.flat_map { |alike| alike.group_by { key_of(_1) }.to_a }
        groups.group_by(&:first).except(nil).transform_values { _1.first(MAX_ALIKE).map(&:last) }
      end

      # Nothing is said of a variable unless all of it was read in time. One that took most of the time takes a rest.
      def read(key, collections)
        had_most = @library.seconds_left > SECONDS / 2
        rows = collections.map { |chains| { **key, held_as: held_as(key, chains), reading: reading_of(chains) } }
        rows.clear if @library.late?
        EARLIER.note(key, rows.any? { _1[:reading][:cap] }) if had_most || rows.any?
        rows
      end

      def held_as(key, chains) = chains.filter_map { _1.names[-key[:names].size - 1] }.uniq - [Chain::ELEMENT]

      def unwrapped(collection)
        wrapper, = @links.fetch(collection, []).find { |holder, _| Peek.same?(Peek.inner(holder), collection) }
        wrapper || collection
      end

      def upwards(chain, levels)
        top = chain.objects.first
        links = levels.zero? || (top in Module) ? [] : @links.fetch(top, []).first(MAX_HOLDERS)
        return [chain] if links.empty?

        links.flat_map { |holder, name| upwards(Chain.new([holder, *chain.objects], [name, *chain.names]), levels - 1) }
      end

      # The last name on the chain, with its owner.
      def key_of(chain)
        named = chain.names.rindex { _1 != Chain::ELEMENT } or return
        { owner: owner_name(chain.objects[named]), names: chain.names.drop(named) }
      end

      def reading_of(chains)
        readings = chains.first(MAX_HOLDERS).lazy.map { Reader.new(_1, @library).to_h }
        readings.find { _1[:cap] } || { length: chains.first.length }
      end
    end
  end
end
