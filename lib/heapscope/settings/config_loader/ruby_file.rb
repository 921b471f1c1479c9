# frozen_string_literal: true

module HeapScope
  module ConfigLoader
    # Runs a config file that is written in Ruby, and says in one line why it failed.
    module RubyFile
      class << self
        def run(name)
          text = TextFile.read(name, max_bytes: MAX_BYTES)
          # Ruby would take the file for one line, and so run nothing after a comment.
          if text.lines.one? && text.chomp.include?("\r")
            raise ConfigurationError, "its lines end in CR alone; save it with LF or CRLF"
          end

          Retired.tolerated(name) { load_file(FilePath.absolute(name), text) }
        end

        private

        def load_file(file, text)
          Kernel.load(file)
        rescue InvalidReportError
          raise
        rescue StandardError, ScriptError => e
          line = e.backtrace_locations.to_a.find { |location| location.path&.b == file.b }&.lineno
          raise ConfigurationError, "#{"line #{line}: " if line}#{cause(e, file, line && text.lines[line - 1])}"
        end

        def cause(error, file, source)
          return "Ruby cannot run UTF-16; save the file as UTF-8" if error.is_a?(SyntaxError) && utf16?(file)
          return "it has a no-break space; type an ordinary one" if error.is_a?(NameError) && source&.include?("\u00A0")

          unknown_setting(error) || ErrorLine.of(error)
        end

        def utf16?(file) = File.open(file, TextFile::MODE, &:external_encoding) != Encoding::UTF_8

        def unknown_setting(error)
          Entries.unknown(error.name.name.chomp("=")) if error.is_a?(NoMethodError) && (error.receiver in Config)
        rescue ArgumentError
          nil # An error that was raised by hand has no receiver.
        end
      end
    end
    private_constant :RubyFile
  end
end
