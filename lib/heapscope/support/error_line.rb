# frozen_string_literal: true

module HeapScope
  # One line about an error.
  module ErrorLine
    UNDEFINED = /\A(?<what>.*?(?:method|variable)) [`'](?<name>[^']*)'(?<called> called)? for /

    class << self
      # The first line of its message, for the person who ran the code that raised it. Ruby puts a whole object into
      # some messages, and a Rails config has the app's secrets, so those name only its class.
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
        frame = frames(error).find { |line| !line.start_with?("<internal:", *libraries) }
        at(error, frame && LibraryPaths.shorten(frame))
      end

      # For a log or a page. Only heapscope's own messages, and the system's without their paths, are sure to hold no
      # value. Any other error is its class and where it was raised.
      def cause(error)
        return SystemCallError.new(nil, error.errno).message if error in SystemCallError

        own?(error) ? Format.utf8(error.message) : at(error, frames(error).first)
      end

      private

      def frames(error) = (error.backtrace || []).map { |frame| Format.utf8(frame) }

      def at(error, frame) = [Format.utf8(class_name(error)), frame&.sub(/:in .*/m, "")].compact.join(" at ")

      def own?(error)
        (error in Error) || ((error in ArgumentError) && LibraryPaths.own?(frames(error).first))
      end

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
  private_constant :ErrorLine
end
