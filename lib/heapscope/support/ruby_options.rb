# frozen_string_literal: true

module HeapScope
  # Makes each Ruby that a command starts load one of this gem's files first.
  module RubyOptions
    class << self
      # The variables to set, over those of `env`. RUBYOPT has no way to quote a space.
      def requiring(feature, env = ENV)
        lib = Extension::LIB
        return { "RUBYOPT" => before(env["RUBYOPT"], "-r#{lib}/#{feature}", " ") } unless lib.b.match?(/\s/)

        { "RUBYOPT" => before(env["RUBYOPT"], "-r#{feature}", " "),
          "RUBYLIB" => before(env["RUBYLIB"], lib, File::PATH_SEPARATOR) }
      end

      private

      def before(present, value, separator) = [value, *present].map(&:b).join(separator)
    end
  end
end
