# frozen_string_literal: true

module HeapScope
  module Bounds
    # What one of Ruby's own methods makes of a Copy, and what putting a Copy in a collection's place does.
    module Copies
      TOTALLING = %i[sum inject reduce].freeze
      GROWING = %i[+ | merge union].freeze
      CHOOSING = %i[select filter reject drop_while take_while find_all].freeze
      CUTTING = %i[first last take drop slice byteslice max_by min_by sample -].freeze
      COPYING = %i[dup clone to_a to_h to_set keys values sort sort_by reverse map each_key uniq compact freeze].freeze

      class << self
        def of(source, message)
          case message.name
          when *TOTALLING then Sum.term(Total.new(source.collection))
          when *COPYING then source
          when *GROWING then Copy.new(source.collection, true)
          when *CHOOSING then Copy.new(source.collection, source.grown, true, nil, message.choice)
          else Copy.new(source.collection, source.grown, true, kept(message)) if cuts?(message)
          end
        end

        # The collection's variable, or all that is in it, becomes `value`.
        def replace(frame, collection, value)
          return frame.note(:drop, collection, :all) if value == :empty
          return unless (value in Copy) && value.collection == collection

          frame.note(:store, collection) if value.grown
          note_cut(frame, value) if value.cut
        end

        private

        def note_cut(frame, copy)
          return frame.note(:trim, copy.collection, copy.keeps) if copy.keeps

          copy.guard ? frame.note(:sweep, copy.collection, nil, copy.guard) : frame.note(:drop, copy.collection)
        end

        def cuts?(message)
          return (message.first in Span) || message.arguments.size == 2 if message.name == :[]

          CUTTING.include?(message.name) && !message.arguments.empty?
        end

        def kept(message)
          return if message.name in :drop | :-

          count = (message.first in Span) ? message.first.taken : message.arguments.last
          count if (count in Sum) && count.value
        end
      end
    end
  end
end
