# frozen_string_literal: true

module HeapScope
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
