# frozen_string_literal: true

module HeapScope
  # ISO 8601 times. The standard library's "time" is not used, because it adds methods to the application's Time.
  module Timestamp
    PATTERN = /\A(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d(?:\.\d{1,9})?) ?(Z|UTC|[+-]\d\d:?\d\d)\z/

    def self.dump(time) = time.getutc.strftime("%FT%T.%LZ")

    # The Time in UTC, or nil if the text is not one.
    def self.parse(text)
      *fields, seconds, zone = PATTERN.match(text)&.captures
      Time.new(*fields.map(&:to_i), seconds.to_r, zone == "Z" ? "+00:00" : zone).utc if zone
    rescue ArgumentError
      nil
    end
  end
  private_constant :Timestamp
end
