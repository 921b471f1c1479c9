# frozen_string_literal: true

module HeapScope
  # Reads a text file as people save it: UTF-8, or UTF-16 with a byte order mark.
  module TextFile
    CHUNK_BYTES = 1 << 20
    BYTE_ORDER_MARKS = {
      "\xEF\xBB\xBF".b => "UTF-8", "\xFF\xFE".b => "UTF-16LE", "\xFE\xFF".b => "UTF-16BE"
    }.freeze

    class << self
      # Valid UTF-8. Raises InvalidReportError with the cause; the caller adds the file's name.
      def read(name, max_bytes:) = decode(bytes(name, max_bytes))

      private

      # Reads in chunks, because a pipe has no size to check beforehand.
      def bytes(name, max_bytes)
        File.open(name, "rb") do |file|
          data = String.new
          while (chunk = file.read(CHUNK_BYTES))
            data << chunk
            too_large = [file.size, data.bytesize].max > max_bytes
            raise InvalidReportError, "the file is over the limit of #{Format.bytes(max_bytes)}" if too_large
          end
          data
        end
      rescue SystemCallError => e
        raise InvalidReportError, "cannot be read (#{e.class.new.message})"
      end

      def decode(data)
        mark, encoding = BYTE_ORDER_MARKS.find { |prefix, _| data.start_with?(prefix) } || ["", "UTF-8"]
        data.delete_prefix(mark).force_encoding(encoding).scrub.encode(Encoding::UTF_8)
      end
    end
  end
  private_constant :TextFile
end
