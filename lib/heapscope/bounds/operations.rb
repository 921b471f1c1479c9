# frozen_string_literal: true

module HeapScope
  module Bounds
    # What one of Ruby's own methods does to a collection, and what it gives.
    #
    # Its effects are to :store an entry, :put one at an index of an Array, :drop the oldest or all, :delete one by its
    # key, :sweep out those that a block chooses, and :trim to a length.
    class Operations
      KINDS = {
        store: %i[<< push append unshift prepend insert concat add add? enq store []= merge! update put put_if_absent
                  compute compute_if_absent fetch_or_store get_and_set merge_pair],
        drop: %i[shift pop deq clear slice! delete_at], delete: %i[delete delete? delete_pair except! subtract],
        sweep: %i[delete_if reject! select! filter! keep_if]
      }.flat_map { |kind, names| names.product([kind]) }.to_h.freeze
      LENGTHS = %i[size length count bytesize].freeze
      KEYED = %i[key? has_key? include? member?].freeze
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
        change
        return @collection if @name in :<< | :push | :concat | :unshift | :tap

        measure || element || Copies.of(Copy.new(@collection), @message)
      end

      private

      def change
        return Copies.replace(@frame, @collection, @message.first) if @name == :replace

        case KINDS[@name]
        when :store then store
        when :drop then drop
        when :sweep then @frame.note(:sweep, @collection, nil, @message.choice)
        when :delete then @frame.note(:delete, @collection)
        end
      end

      def store
        return @frame.note(:store, @collection) unless @name == :[]=

        @frame.note((@collection.object in Array) ? :put : :store, @collection, @message.first)
      end

      # `slice!(100..)` needs no comparison.
      def drop
        keeps = @message.first.left if (@message.first in Span) && @name == :slice!
        return @frame.note(:trim, @collection, keeps) if keeps

        @frame.note(:drop, @collection, (:all if @name == :clear), excess || Ways::ALWAYS)
      end

      # Nor does `shift(size - 100)`.
      def excess
        count = @message.arguments.last
        Arithmetic.positive(@frame, count) if Sum.of(count).terms.key?(@collection) && @name != :delete_at
      end

      def measure
        return Sum.term(@collection) if LENGTHS.include?(@name) && @message.arguments.empty? && !@message.has_block

        @frame.condition(@collection, :key?).to_test if KEYED.include?(@name) && @collection == @reading.target
      end

      # A key that is not known may lead on towards the collection that is being read.
      def element
        return unless ELEMENTS.include?(@name) && @collection != @reading.target && @message.arguments.none?(Span)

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
