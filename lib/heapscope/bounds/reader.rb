# frozen_string_literal: true

module HeapScope
  module Bounds
    # Finds the Cap on the collection at the end of a Chain, in the code of the nearest owner that has one.
    class Reader
      # Several collections can share a path. So many of them are read.
      MAX_COLLECTIONS = 4
      # A variable's reader, a method that stores through that, and one that checks the length and calls it.
      MAX_CALLERS = 3

      # The core's `Reading`s for its `Place`. `files` made the holder's entries.
      def self.at(place, files, library)
        usual = place[:entries].fdiv(place[:collections])
        chains = Chain.along(place[:steps], library)
        chains = chains.group_by { (_1.length - usual).abs }.min&.last || [] if place[:collections] == 1
        chains.max_by(MAX_COLLECTIONS, &:length).map { new(_1, library, files).to_h }
      rescue StandardError => e
        give_up(e)
      end

      # Code that cannot be read gives no bound, and does not end the run.
      def self.give_up(error)
        Guard.log(:warn, "The code around a collection could not be read for a bound: #{ErrorLine.cause(error)}")
        []
      end

      def initialize(chain, library, files = [])
        @chain = chain
        @library = library
        @files = files
        @reading = Reading.new(library, chain.objects)
      end

      # The core's `Reading`.
      def to_h
        { length: @chain.length, cap: cap&.to_h&.compact }
      rescue Reading::Exhausted
        { length: @chain.length }
      rescue StandardError, SystemStackError => e
        Reader.give_up(e)
        { length: @chain.length }
      end

      # The lines that can add an entry, in the code of the nearest owner that has any.
      def store_sites
        sites = @chain.owners.lazy.map { stores(judged_at(_1).map(&:first)) }
        sites.find(&:any?).to_a.map { short(_1) }
      rescue Reading::Exhausted
        []
      end

      private

      def stores(entries)
        effects = entries.flat_map { @reading.enter(_1).effects }
        effects.select { (_1.kind in :store | :put) && _1.subject == @reading.target }.map(&:site).uniq
      end

      def cap
        collection = @chain.objects.last
        return Cap.new("", :entries, Peek.call(SizedQueue, :max, collection), nil, false) if collection in SizedQueue

        written&.tap { _1.site = short(_1.site) }
      end

      def written
        read = []
        [@chain.objects.size - 1, *@chain.owners].each do |position|
          read << judged_at(position)
          cap = read.last.filter_map { |_, rule| rule.cap }.max_by(&:rank)
          return enforced(cap, read.last) if cap
        end
        drained(read.flatten(1) + judged(@library.running(@reading, elsewhere.filter_map(&:last))))
      end

      def short(place) = LibraryPaths.shorten(Format.utf8(place))

      # Each Entry, with its Rules and its value.
      def judged(entries)
        entries.map { |entry| @reading.enter(entry).then { [entry, Rules.new(@reading.target, _1.effects), _1.value] } }
      end

      # The code that can reach the collection through the object at this position.
      def judged_at(position)
        object = @chain.objects[position]
        name = @chain.names[position]
        return written_near(object, name) if name&.match?(/\A[$[:upper:]]/) || (object in Proc)

        entries = @library.methods_of(@reading.known(object)) + @library.tasks_of(@reading, object)
        entries += instance_entries(object) if name&.start_with?("@@")
        name && name != Chain::ELEMENT ? naming(entries, name) : judged(entries)
      end

      def instance_entries(mod) = @library.methods_of(Instance.new(mod))

      # Any code can name a constant or a global, so it is looked for where that is defined and where entries are made.
      def written_near(owner, name)
        return judged(@library.written_in(@reading, Peek.call(Proc, :source_location, owner).first(1))) if owner in Proc

        home = Peek.call(Module, :const_source_location, owner, name, false)&.first unless name.start_with?("$")
        own = Object.equal?(owner) ? [] : @library.methods_of(@reading.known(owner)) + instance_entries(owner)
        naming((own + @library.written_in(@reading, [home, *@files].compact.uniq)).uniq(&:code), name)
      end

      # Those that name the variable or its reader, and those that call them.
      def naming(entries, name)
        wanted = [name, name.name.delete("@").to_sym]
        MAX_CALLERS.times.with_object([]) do |_, found|
          more, entries = entries.partition { @library.names?(_1.code, _1.definition, wanted) }
          found.concat(more = judged(more))
          more.select! { open?(*_1) } if found.any? { _1[1].proven? }
          wanted = more.filter_map { _1.first.definition&.name }
        end
      end

      # Whether a caller could store through it without the bound. It was read with its parameters' defaults.
      def open?(entry, rule, value) = rule.unbounded? || @reading.on_chain?(value) || (rule.cap && entry.code.defaults?)

      # Code that stores with no bound is noted. If other code here calls it too, its lines cannot tell who did.
      def enforced(cap, rules)
        capped, others = rules.partition { |_, rule| cap.unproven ? rule.cap : rule.proven? }
        cap.guarded = spans(capped)
        parts, whole = others.select { |_, rule| rule.unbounded? }.partition { @reading.called[_1.first.code] }
        cap.unguarded = spans(whole)
        cap.proven(!cap.unproven && parts.none? { public?(_1.first) })
      end

      def public?(entry) = Peek.call(Module, :public_method_defined?, entry.receiver.behaviour, entry.definition.name)

      def spans(rules)
        rules.map { _1.first.code }.map { { file: short(_1.file), first: _1.lines.first, last: _1.lines.last } }
      end

      def drained(rules)
        return if abandoned?

        rules.filter_map do |entry, rule|
          next rule.drain(entry.period) if entry.period in Integer | Float

          cap = rule.drain
          cap if cap && entry.code.among?(elsewhere.flatten)
        end.first
      end

      # Another object's thread may be running the same code, while this one's has ended.
      def abandoned?
        values = @chain.objects.flat_map { |object| Peek.variables(object).map { Peek.variable(object, _1) } }
        threads = values.grep(Thread)
        threads.any? && threads.none? { Peek.call(Thread, :alive?, _1) }
      end

      # Each other thread's backtrace.
      def elsewhere
        @elsewhere ||= (Thread.list - [Thread.current]).filter_map { Peek.call(Thread, :backtrace_locations, _1) }
      end
    end
  end
end
