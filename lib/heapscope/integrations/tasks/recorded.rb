# frozen_string_literal: true

module HeapScope
  module Tasks
    # The settings that a baseline was made with. Work that has values in it is kept only as a Mask, which can tell
    # whether a check was given the same work, and cannot repeat it.
    class Recorded
      # `mask` is the Work's, or nil.
      def self.of(settings, mask)
        return new(settings: settings.of_run) unless mask&.include?(Mask::STAR)

        new(settings: settings.of_run.except(settings.work), masked: { settings.work => mask },
            check_byte: Mask.check_byte(mask, settings.work_text))
      end

      def initialize(settings: nil, masked: nil, check_byte: nil, **)
        @settings = settings || {}
        @masked = masked || {}
        @check_byte = check_byte
      end

      def to_h = { settings: @settings, **(@masked.empty? ? {} : { masked: @masked, check_byte: @check_byte }) }

      # The given settings, with these for the rest.
      def under(given)
        name, mask = @masked.first
        return given.over(@settings) if name.nil? || given.work

        raise BadInput, "the baseline keeps no values from #{name}=#{mask}, so give #{name} again"
      end

      # The names of the settings that differ. A baseline from the command line has none to differ from.
      def differences(settings)
        return [] if @settings.empty? && @masked.empty?

        now = settings.of_run
        Settings::RUN.reject { |name| @masked.key?(name) ? same_work?(name, settings) : now[name] == @settings[name] }
      end

      private

      def same_work?(name, settings)
        settings.work == name && Mask.check_byte(@masked[name], settings.work_text) == @check_byte
      end
    end
  end
end
