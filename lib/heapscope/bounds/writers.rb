# frozen_string_literal: true

module HeapScope
  module Bounds
    # Finds whose code writes the variable at the end of a Chain, and the lines that store in its collection.
    #
    # A gem may keep its variables on the app's class, and the app its own on a gem's. So a variable belongs to the code
    # that assigns it, or else to the code that names it.
    class Writers
      MAX_STORES = 16

      # The core's `VariableUse` for its `Place`, or nil. `files` made the holder's entries.
      def self.at(place, files, library)
        chain = Chain.along(place[:steps], library).max_by(&:length)
        new(chain, library, files).to_h.merge(Entries.of(chain.objects.last)) if chain
      rescue Reading::Exhausted
        nil
      rescue StandardError, SystemStackError => e
        Reader.give_up(e).first
      end

      def initialize(chain, library, files = [])
        @library = library
        @reader = Reader.new(chain, library, files)
        named = chain.names.rindex { _1 != Chain::ELEMENT }
        @owner, @name = named && [chain.objects[named], chain.names[named]]
      end

      def to_h = { library: @library.whose(files), stored_at: @reader.store_sites.first(MAX_STORES) }.compact

      private

      def files
        case @name
        when /\A@/ then assigning || naming
        when /\A[[:upper:]]/ then (@owner in Module) ? defining : []
        else []
        end
      end

      def defining = Peek.call(Module, :const_source_location, @owner, @name, false).to_a.first(1).grep(String)
      def assigning = codes.select { assigns?(_1) }.map(&:file).then { _1 if _1.any? }
      def naming = codes.map(&:file) + accessors.filter_map { _1.source_location&.first }

      def receivers = [Known.new(@owner), *([Instance.new(@owner)] if @name.start_with?("@@"))]

      def codes
        @codes ||= receivers.flat_map { @library.methods_of(_1).map(&:code) + initializers(_1.behaviour) }
                            .select { _1.names.key?(@name) }
      end

      def initializers(mod)
        Peek.ancestors(mod).filter_map { Peek.method_of(_1, :initialize) }.filter_map { @library.method_code(_1) }
      end

      # Those that `attr_accessor` makes have a file and no code.
      def accessors
        methods = ["", "="].filter_map { Peek.method_of(Peek.behaviour(@owner), "#{@name.name.delete("@")}#{_1}") }
        methods.reject { RubyVM::InstructionSequence.of(_1) }
      end

      def assigns?(code)
        code.instructions.any? do |instruction|
          operand = instruction.operands.first
          next assigns?(operand.block) if (operand in Code::Call) && operand.block

          (instruction.name in :setinstancevariable | :setclassvariable) && operand == @name
        end
      end
    end
  end
end
