# frozen_string_literal: true

# The reader of YAML, which is loaded only for such a file.
module HeapScope
  Library.load("psych")

  module ConfigLoader
    # Reads YAML, or JSON, as plain data. It builds no object but Symbols and Regexps.
    module YamlFile
      # A file with every setting is three levels deep.
      MAX_NESTING = 20

      # Lines that the parser's own message does not explain, each with what to do.
      MISTAKES = {
        /\A```/ => "remove the ``` lines, which are Markdown",
        %r{\A\s*//} => "start a comment with #, not //"
      }.freeze

      # Refuses, as the parser goes, what would be slow to load or would silently lose a setting.
      class Guard < Psych::TreeBuilder
        def initialize
          super
          @depth = 0
        end

        def start_mapping(*) = super.tap { deeper }
        def start_sequence(*) = super.tap { deeper }
        def end_sequence = super.tap { @depth -= 1 }

        def scalar(value, *)
          super.tap do |node|
            at = "line #{node.start_line + 1}"
            raise ConfigurationError, "#{at}: ERB is not run; use a Ruby config file" if value.match?(/<%.*%>/)
            raise ConfigurationError, "#{at}: not UTF-8; save the file as UTF-8" if value.include?("\uFFFD")
          end
        end

        def end_mapping
          @depth -= 1
          super.tap { |mapping| check_keys(mapping.children.each_slice(2).map(&:first)) }
        end

        private

        def deeper
          raise ConfigurationError, "nested over the limit of #{MAX_NESTING} levels" if (@depth += 1) > MAX_NESTING
        end

        def check_keys(keys)
          keys.each_with_object({}) do |key, seen|
            at = "line #{key.start_line + 1}"
            raise ConfigurationError, "#{at}: a key must be a name" unless key.is_a?(Psych::Nodes::Scalar)
            raise ConfigurationError, "#{at}: #{key.value[0, 40]} is set twice" if seen[key.value]

            seen[key.value] = key.value != "<<"
          end
        end
      end

      class << self
        # The file's one document, or nil if it has none.
        def read(name)
          # Text copied from a web page has no-break spaces.
          text = TextFile.read(name, max_bytes: MAX_BYTES).tr("\u00A0", " ")
          found = documents(text).map { |document| data(document) }.compact
          raise ConfigurationError, "the file has #{found.size} YAML documents; keep one" if found.size > 1

          found.first
        rescue Psych::SyntaxError => e
          raise ConfigurationError, syntax_cause(e, text.lines)
        end

        private

        # The parser's line may be the one after a mistake, or the first of the mapping around it.
        def syntax_cause(error, lines)
          lines.each.with_index(1) do |text, line|
            _, advice = MISTAKES.find { |pattern, _| pattern.match?(text) }
            return "line #{line}: not valid YAML (#{advice})" if advice
          end
          problem = lines[error.line - 1]&.match?(/\A *\t/) ? "indent with spaces, not tabs" : error.problem
          "line #{error.line}, column #{error.column}: not valid YAML (#{problem})"
        end

        def documents(text)
          guard = Guard.new
          Psych::Parser.new(guard).parse(text)
          guard.root.children
        end

        # What Psych.safe_load does, for a document that is already parsed.
        def data(document)
          loader = Psych::ClassLoader::Restricted.new(%w[Symbol Regexp], [])
          Psych::Visitors::ToRuby.new(Psych::ScalarScanner.new(loader), loader).accept(document)
        rescue Psych::Exception, RegexpError, ArgumentError, TypeError => e
          raise ConfigurationError, "only plain values can be loaded (#{e.message.lines.first.chomp})"
        end
      end
    end
  end
end
