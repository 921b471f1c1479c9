# frozen_string_literal: true

module HeapScope
  # Makes each Ruby that a command starts load one of this gem's files first.
  module RubyOptions
    LIB = Extension::LIB

    class << self
      # The variables to set, over those of `env`. RUBYOPT has no way to quote a space.
      def requiring(feature, env = ENV)
        return { "RUBYOPT" => before(env["RUBYOPT"], "-r#{LIB}/#{feature}", " ") } unless LIB.b.match?(/\s/)

        { "RUBYOPT" => before(env["RUBYOPT"], "-r#{feature}", " "),
          "RUBYLIB" => before(env["RUBYLIB"], LIB, File::PATH_SEPARATOR) }
      end

      private

      def before(present, value, separator) = [value, *present].map(&:b).join(separator)
    end
  end
end
