# frozen_string_literal: true

module HeapScope
  # What people read for a class that Ruby code cannot name. The API and the JSON keep its name in parentheses.
  module ClassWords
    WORDS = {
      "(iseq)" => "compiled code", "(scope)" => "captured variables", "(method entry)" => "method definition",
      "(cref)" => "lexical scope", "(svar)" => "regexp match state", "(memo)" => "iterator state",
      "(ifunc)" => "block written in C", "(throw_data)" => "break or throw", "(tmpbuf)" => "temporary buffer",
      "(ast)" => "syntax tree", "(parser_strterm)" => "parser state", "(fields)" => "instance variables",
      "(callcache)" => "method call cache", "(callinfo)" => "method call details", "(constcache)" => "constant cache",
      "(cvar_entry)" => "class variable cache", "(malloc)" => "memory outside objects"
    }.freeze

    class << self
      # The rest say enough without their parentheses: "internal Array", "anonymous Struct".
      def of(name)
        name = Format.plain(name)
        WORDS[name] || name[/\A\((.+)\)\z/, 1] || name
      end

      # "ROWS  (Array)"
      def after(text, name, gap = "  ") = "#{text}#{gap}(#{of(name)})"

      # "String 78%, compiled code 11%"
      def shares(classes, whole) = Format.shares(classes.transform_keys { |name| of(name) }, whole)
    end
  end
end
