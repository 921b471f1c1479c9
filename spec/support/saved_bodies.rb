# frozen_string_literal: true

require "zlib"

# Unpacks a saved heap. `Zlib.gunzip` would give only the first of its gzip members.
module SavedBodies
  HEADER_BYTES = 14

  def saved_body(path) = File.open(path, "rb") { |file| Zlib::GzipReader.zcat(file.tap { _1.seek(HEADER_BYTES) }).b }
end

RSpec.configure { |config| config.include SavedBodies }
