# frozen_string_literal: true

module HeapScope
  # One line on standard error that the next replaces. Logs and pipes get none.
  class ProgressLine
    ERASE = "\r\e[K"
    # With its dots, the text fits 80 columns. A line that wrapped could not be erased.
    WIDTH = 75

    def initialize
      @text = nil
    end

    def show(text)
      return if text == @text || !$stderr.tty? || ENV["TERM"] == "dumb" || HeapScope.config.quiet

      # The dots part it from whatever the measured code prints next.
      $stderr.write("#{ERASE}#{Format.plain(text)[0, WIDTH]}... ")
      @text = text
    end

    def erase
      $stderr.write(ERASE) if @text
      @text = nil
    end
  end
end
