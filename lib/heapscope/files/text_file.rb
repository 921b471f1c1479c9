# frozen_string_literal: true

module HeapScope
  # Reads a text file as people save it: UTF-8, or UTF-16 with a byte order mark.
  module TextFile
    # Ruby takes the encoding from the mark, and converts nothing as it reads.
    MODE = "rb:BOM|UTF-8:-"

    # Valid UTF-8. Raises InvalidReportError with the cause; the caller adds the file's name.
    def self.read(name, max_bytes:)
      # A pipe has no size to check beforehand.
      text = File.open(name, MODE) { |file| file.gets(nil, max_bytes + 1) || "" if file.size <= max_bytes }
      return text.scrub.encode(Encoding::UTF_8) if text && text.bytesize <= max_bytes

      raise InvalidReportError, "the file is over the limit of #{Format.bytes(max_bytes)}"
    rescue SystemCallError => e
      raise InvalidReportError, "cannot be read (#{ErrorLine.cause(e)})"
    end
  end
  private_constant :TextFile
end
