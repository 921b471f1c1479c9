# frozen_string_literal: true

# Turns away posts that are mostly links.
module SpamFilter
  def self.spam?(text) = text.to_s.scan(%r{https?://}).size > 3
end
