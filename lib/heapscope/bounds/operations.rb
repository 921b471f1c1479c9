# frozen_string_literal: true

module HeapScope
  module Bounds
    # What one of Ruby's own methods does to a collection, and what it gives.
    #
    # Its effects are to :store an entry, :put one at an index of an Array, :drop the oldest or all, :delete one by its
    # key, :sweep out those that a block chooses, and :trim to a length. An effect's value is :some for several entries.
    # A Hash's :pair is no key of it.
    class Operations
      KINDS = {
        store: %i[<< push append unshift prepend insert concat add add? enq store []= merge! update put put_if_absent
                  compute compute_if_absent fetch_or_store get_and_set merge_pair],
        drop: %i[shift pop deq clear slice! delete_at], delete: %i[delete delete? delete_pair except! subtract],
        sweep: %i[delete_if reject! select! filter! keep_if]
      }.flat_map { |kind, names| names.product([kind]) }.to_h.freeze
      LENGTHS = %i[size length count bytesize].freeze
      KEYED = %i[key? has_key? include? member?].freeze
      MERGING = %i[concat merge! update].freeze
      ELEMENTS = %i[[] fetch dig first last compute_if_absent fetch_or_store].freeze

      def self.chooses?(name) = KINDS[name] == :sweep || Copies::CHOOSING.include?(name)

      def initialize(reading, frame, collection, message)
        @reading = reading
        @frame = frame
        @collection = collection
        @message = message
        @name = message.name
      end

      def value
        wait
        change
        return @collection if @name in :<< | :push | :concat | :unshift | :tap

        measure || (of_table if target?) || element || Copies.of(Copy.new(@collection), @message)
      end

      private

      def wait = (@frame.note(:wait, nil) if (@collection.object in Thread::Queue) && (@name in :pop | :shift | :deq))

      def change
        return Copies.replace(@frame, @collection, @message.first) if @name == :replace

        case KINDS[@name]
        when :store then store
        when :drop then drop
        when :sweep then @frame.note(:sweep, @collection, nil, @message.choice)
        when :delete then @frame.note(:delete, @collection, @message.first)
        end
      end

      # To store what was just found or deleted only moves it.
      def store
        return @frame.note(:store, @collection, (:some if several?)) unless @name == :[]=
        return if target? && @message.arguments[1] == keyed

        @frame.note((@collection.object in Array) ? :put : :store, @collection, @message.first)
      end

      def target? = @collection == @reading.target
      def keyed = @frame.condition(@collection, :key?).to_test

      def several?
        case @name
        when :push, :append, :unshift, :prepend then @message.arguments.size != 1
        when :shift, :pop then !@message.arguments.empty?
        when :slice! then (@message.first in Span) || @message.arguments.size == 2
        else MERGING.include?(@name)
        end
      end

      # `slice!(100..)` needs no comparison.
      def drop
        keeps = @message.first.left if (@message.first in Span) && @name == :slice!
        return @frame.note(:trim, @collection, keeps) if keeps

        @frame.note(:drop, @collection, @name == :clear ? :all : (:some if several?), excess || Ways::ALWAYS)
      end

      # Nor does `shift(size - 100)`.
      def excess
        count = @message.arguments.last
        Arithmetic.positive(@frame, count) if Sum.of(count).terms.key?(@collection) && @name != :delete_at
      end

      def measure
        return if !@message.arguments.empty? || @message.has_block

        case @name
        when *LENGTHS then Sum.term(@collection)
        when :empty? then Test.new(*@frame.filled(@collection).to_a.reverse)
        when :any? then @frame.filled(@collection)
        end
      end

      def of_table
        return keyed if KEYED.include?(@name)
        return keyed if (@name in :[] | :delete) && (Peek.inner(@collection.object) in Hash)

        some_entry if (@name in :first | :last | :min_by | :max_by) && @message.arguments.empty?
      end

      # All that matters of an entry is that there is one, as in `oldest && oldest < cutoff`.
      def some_entry = (@collection.object in Hash) ? :pair : @frame.filled(@collection)

      # A key that is not known may lead on towards the collection that is being read.
      def element
        return unless ELEMENTS.include?(@name) && !target? && @message.arguments.none?(Span)

        @reading.below(@collection) || setting(*@message.arguments.first(2))
      end

      def setting(key = nil, default = nil)
        table = @collection.object
        return unless (table in Hash) && (key in Known) && (key.object in Symbol | String)

        value = Peek.call(Hash, :fetch, table, key.object, nil)
        (value in nil) ? default : @reading.wrap(value)
      end
    end
  end
end
