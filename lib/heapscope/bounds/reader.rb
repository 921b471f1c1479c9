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
        drained(read.flatten(1) + judged(running))
      end

      def running = @library.other_threads.blocks(@chain.objects).filter_map { @library.block(@reading, _1) }
      def short(place) = @library.shorten(place)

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
        name && name != Chain::ELEMENT ? naming(name) { entries } : judged(entries)
      end

      def instance_entries(mod) = @library.methods_of(Instance.new(mod))

      # Any code can name a constant or a global, so it is looked for where that is defined and where entries are made.
      def written_near(owner, name)
        return judged(@library.written_in(@reading, Peek.call(Proc, :source_location, owner).first(1))) if owner in Proc

        home = Peek.call(Module, :const_source_location, owner, name, false)&.first unless name.start_with?("$")
        own = Object.equal?(owner) ? [] : @library.methods_of(@reading.known(owner)) + instance_entries(owner)
        files = [home, *@files].compact.uniq
        naming(name) { |wanted| (own + @library.written_in(@reading, files, wanted)).uniq(&:code) }
      end

      # Of the entries that the block gives, those that name the variable or its reader, and those that call them.
      def naming(name)
        wanted = [name, name.name.delete("@").to_sym]
        MAX_CALLERS.times.with_object([]) do |_, found|
          break found if wanted.empty?

          found.concat(more = judged(unread(yield(wanted), found, wanted)))
          more.select! { open?(*_1) } if found.any? { _1[1].proven? }
          wanted = more.filter_map { _1.first.definition&.name }
        end
      end

      def unread(entries, found, wanted)
        read = found.to_h { [_1.first.code, true] }
        entries.select { !read[_1.code] && @library.names?(_1.code, _1.definition, wanted) }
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
          cap if cap && @library.other_threads.in?(entry.code)
        end.first
      end

      # Another object's thread may be running the same code, while this one's has ended.
      def abandoned?
        values = @chain.objects.flat_map { |object| Peek.variables(object).map { Peek.variable(object, _1) } }
        threads = values.grep(Thread)
        threads.any? && threads.none? { Peek.call(Thread, :alive?, _1) }
      end
    end
  end
end
