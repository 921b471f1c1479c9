# frozen_string_literal: true

module HeapScope
  # Turns a name that a caller chose into one entry of a folder.
  module FileName
    # Separators, what other systems forbid, the escape itself, and the dot that hides a file or names a parent.
    UNSAFE = %r{[/\\:*?"<>|%\p{Cc}]|\A\.}
    # This leaves room for a number and an extension within the usual 255 bytes.
    MAX_BYTES = 200

    # Unsafe characters become %XX, so different names stay different.
    def self.from(argument, name)
      Arguments.reject!(argument, "a name", name) unless (name in String | Symbol | Integer) && !name.to_s.empty?
      text = Format.utf8(name.to_s).gsub(UNSAFE) { |mark| mark.bytes.map { |byte| format("%%%02X", byte) }.join }
      return text if text.bytesize <= MAX_BYTES

      "#{text.byteslice(0, MAX_BYTES - 17).scrub("")}-#{Native.sha256(text).unpack1("H16")}"
    end
  end
end
