# frozen_string_literal: true

module HeapScope
  class Script
    # Finds the top-level statements of a script that set things up: classes, modules, methods, constants and requires.
    # Running them again would replace the very constant that leaks, or fail on a superclass made by `Struct.new`.
    class Definitions
      TYPES = %i[CLASS SCLASS MODULE DEFN DEFS CDECL].freeze
      LOADERS = %i[require require_relative].freeze

      def initialize(source)
        @source = source
        @found = []
        @work = false
        visit(RubyVM::AbstractSyntaxTree.parse(source).children.last)
      end

      def any? = @found.any?

      # Whether the script has nothing else in it.
      def only? = any? && !@work

      # The script with each definition switched off. They are wrapped rather than cut out, which keeps line numbers
      # and leaves a heredoc with its body.
      def switched_off
        lines = @source.b.lines
        @found.sort_by { |node| [node.first_lineno, node.first_column] }.reverse_each do |node|
          lines[node.last_lineno - 1].insert(node.last_column, " end")
          lines[node.first_lineno - 1].insert(node.first_column, "if false then ")
        end
        lines.join.force_encoding(@source.encoding)
      end

      private

      def visit(node)
        return unless node
        return @found << node if definition?(node)

        case node.type
        when :BLOCK, :BEGIN then node.children.each { |child| visit(child) }
        when :IF, :UNLESS then visit_branches(node)
        else @work = true
        end
      end

      def visit_branches(node)
        @work = true
        node.children.drop(1).each { |branch| visit(branch) }
      end

      def definition?(node)
        TYPES.include?(node.type) || (node.type == :FCALL && LOADERS.include?(node.children.first))
      end
    end
    private_constant :Definitions
  end
end
