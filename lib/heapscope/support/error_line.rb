# frozen_string_literal: true

module HeapScope
  # The first line of the message of an error in the user's code. Ruby puts a whole object into some messages, and a
  # Rails config has the app's secrets, so those name only its class.
  module ErrorLine
    UNDEFINED = /\A(?<what>.*?(?:method|variable)) [`'](?<name>[^']*)'(?<called> called)? for /

    class << self
      def of(error)
        line = Format.utf8(error.message).lines.first.to_s.chomp
        case error
        when NameError then undefined(error, line)
        when FrozenError then "can't modify a frozen #{class_name(error.receiver)}"
        when NoMatchingPatternError then "no pattern matched"
        else line
        end
      rescue ArgumentError
        line # An error that was raised by hand has no receiver.
      end

      # The class of an exception and the app's line that led to it. Its message may hold the app's data.
      def place(error)
        libraries = LibraryPaths.prefixes
        frame = error.backtrace&.find { |line| !line.start_with?("<internal:", *libraries) }
        "#{error.class}#{" at #{LibraryPaths.shorten(frame.sub(/:in .*/m, ""))}" if frame}"
      end

      private

      def undefined(error, line)
        match = UNDEFINED.match(line) or return line
        "#{match[:what]} `#{match[:name]}'#{match[:called]} for #{receiver(error.receiver)}"
      end

      def receiver(object)
        case object
        when nil then "nil"
        when Module then Format.module_name(object)
        else "an instance of #{class_name(object)}"
        end
      end

      def class_name(object) = Format.module_name(Kernel.instance_method(:class).bind_call(object))
    end
  end
end
