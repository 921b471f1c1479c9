# frozen_string_literal: true

module HeapScope
  # Reads a saved JSON file. Whatever is wrong with it, the error is one line that names the file and the cause.
  module JsonFile
    # A report on a large application is a few megabytes.
    MAX_BYTES = 1 << 30
    # A browser writes half of a surrogate pair into a HAR file, which no UTF-8 text can hold.
    SURROGATE = /\\ud[89a-f]/i
    ESCAPE = /\\(?:ud[89ab]\h\h\\ud[c-f]\h\h|(?<half>ud[89a-f]\h\h)|\\)/i
    # Ruby's own JSON allows comments, so a baseline that someone has annotated may have them.
    STRING_OR_COMMENT = %r{("(?:[^"\\]++|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\z)}m

    class << self
      # The parsed document, a Hash or an Array as `type` says. With a block, what the block makes of it;
      # an InvalidReportError from the block gains the file's name.
      def read(path, type: Hash)
        name = Arguments.path!(:path, path)
        document = check(parse(TextFile.read(name, max_bytes: MAX_BYTES)), type)
        block_given? ? yield(document) : document
      rescue InvalidReportError => e
        raise InvalidReportError, "#{Format.plain(name)}: #{e.message}"
      end

      private

      def parse(text)
        raise InvalidReportError, "the file is empty" if text.match?(/\A\s*\z/)

        text = text.gsub(ESCAPE) { |escape| Regexp.last_match(:half) ? "\uFFFD" : escape } if text.match?(SURROGATE)
        parse_with_comments(text)
      end

      # Looking for comments takes longer than parsing, and few files have any.
      def parse_with_comments(text)
        NativeJson.parse(text, symbolize: false)
      rescue InvalidReportError
        # A comment's line ends stay, so that an error names the file's own line.
        bare = text.gsub(STRING_OR_COMMENT) { |found| Regexp.last_match(1) || found.delete("^\n") }
        NativeJson.parse(bare, symbolize: false)
      end

      def check(document, type)
        Shape.mismatch!("the document", type, document) unless document.is_a?(type)
        Schema.validate!(document) if document.is_a?(Hash) && document.key?("schema_version")
        document
      end
    end
  end
  private_constant :JsonFile

  # The stamp that every saved snapshot, report and baseline carries.
  module Schema
    class << self
      # Returns true, or raises InvalidReportError. Keys may be Strings or Symbols.
      def validate!(hash)
        Shape.mismatch!("the document", Hash, hash) unless hash.is_a?(Hash)
        version = field(hash, :schema_version, Integer)
        raise InvalidReportError, "schema_version must be at least 1, got #{version}" if version < 1

        if version > SCHEMA_VERSION
          raise InvalidReportError, "schema_version #{version} is newer than heapscope #{VERSION} can read " \
                                    "(up to #{SCHEMA_VERSION}); upgrade the gem"
        end
        field(hash, :heapscope_version, String)
        true
      end

      def valid?(hash)
        validate!(hash)
      rescue InvalidReportError
        false
      end

      private

      def field(hash, key, type) = Shape.read(Shape.fetch(hash, key), type, key.name)
    end
  end
end
