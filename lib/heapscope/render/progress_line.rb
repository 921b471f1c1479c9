# frozen_string_literal: true

module HeapScope
  # One line on standard error that the next replaces. Logs and pipes get none.
  class ProgressLine
    ERASE = "\r\e[K"

    def initialize
      @text = nil
    end

    def show(text)
      return if text == @text || !$stderr.tty? || ENV["TERM"] == "dumb" || HeapScope.config.quiet

      $stderr.write("#{ERASE}#{Format.plain(text)}")
      @text = text
    end

    def erase
      $stderr.write(ERASE) if @text
      @text = nil
    end
  end
end
