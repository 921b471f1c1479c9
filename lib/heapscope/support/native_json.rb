# frozen_string_literal: true

module HeapScope
  # The JSON text of files and of the agent's socket.
  module NativeJson
    class << self
      # Raises InvalidReportError with the cause.
      def parse(text, symbolize: true) = core.parse(text, symbolize)
      def generate(data) = core.generate(data, false)
      def pretty(data) = core.generate(data, true)

      # Programs count on Ruby's JSON once they have a result, so the core calls this as it gives one. Nothing here
      # needs that library. It is not loaded sooner, because it adds `to_json` to the app's objects.
      def core
        @core ||= Native::Json.tap { require "json" unless Object.frozen? }
      rescue ThreadError, FrozenError # In a signal handler, `require` fails even for a file that is loaded.
        Native::Json
      end

      # For a program that did not ask for heapscope. Its Gemfile may want another version of that library.
      def leave_library = @core = Native::Json
    end
  end
  private_constant :NativeJson

  module Native
    # The path profile of a deep snapshot.
    class Profile
      # The profile that a snapshot has, which is a plain Hash if the snapshot was loaded from a file.
      def self.from(profile) = profile.is_a?(Hash) ? parse(NativeJson.generate(profile)) : profile
    end
  end
end
