# frozen_string_literal: true

module HeapScope
  # The JSON text that data crosses to and from the core in.
  module NativeJson
    class << self
      def parse(text, freeze: false) = library.parse(text, symbolize_names: true, freeze:)
      def generate(data) = library.generate(data)

      # Ruby's JSON. It is loaded on first use, because it adds `to_json` to the app's objects.
      def library = @library ||= load_library

      private

      # That JSON is defined proves nothing: another thread may be half way through loading it. `require` waits.
      def load_library
        require "json"
        ::JSON
      rescue ThreadError # In a signal handler, `require` fails even for a file that is loaded.
        defined?(::JSON::Parser) ? ::JSON : raise
      end
    end
  end
  private_constant :NativeJson

  module Native
    # The path profile of a deep snapshot.
    class Profile
      # The profile that a snapshot has, which is a plain Hash if the snapshot was loaded from a file.
      def self.from(profile) = profile.is_a?(Hash) ? parse(NativeJson.generate(profile)) : profile

      def to_h = NativeJson.parse(dump)
    end
  end
end
