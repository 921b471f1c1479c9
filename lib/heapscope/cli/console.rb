# frozen_string_literal: true

module HeapScope
  class CLI
    # Where a command's words go: its result to standard output, and all else to standard error.
    class Console
      COLORS = {
        /\A(?:No leak found|OK\b)|\b(?:HEALTHY|PASS)\b/ => 32,
        /\AInconclusive|\b(?:MEDIUM|INCONCLUSIVE)\b/ => 33,
        /\A[\d,]+ leaks?\b|\b(?:HIGH|ATTENTION|REGRESSION|FAIL)\b/ => 31
      }.freeze

      def initialize
        @out = $stdout
        @err = $stderr
        @progress = ProgressLine.new
      end

      def open(json:, color:, &block)
        @json = json
        @color = ENV.fetch("NO_COLOR", "").empty? && (color.nil? ? terminal? : color)
        json ? reserve_output(&block) : yield
      ensure
        @progress.erase
      end

      # Prints `data` under --json, and otherwise the block's text or lines.
      def result(data)
        return verbatim(JsonOutput.generate(data)) if @json

        lines = Array(yield).flat_map { |text| text.empty? ? [""] : Format.utf8(text).lines(chomp: true) }
        verbatim(paint(lines.map { |line| Format.plain(line) }.join("\n")))
      end

      # For a format that has its own escaping.
      def verbatim(text) = text.empty? ? nil : write(@out, "#{text.chomp}\n")

      # Only a terminal gets it, until the next output replaces it.
      def progress(text) = @progress.show(text)

      # For one long step that cannot say how far it is. It runs a thread, so it is not for measured code.
      def timing(text)
        progress(text)
        ticker = Thread.new { tick(text, Clock.now) } if @err.tty?
        yield
      ensure
        ticker&.kill&.join
      end

      # A line for a program that reads the log, which must not mix with the result.
      def aside(line) = write(@err, "#{line}\n")

      def notice(text) = HeapScope.config.quiet ? nil : write(@err, "#{Format.plain(text)}\n")
      def error(text) = write(@err, "heapscope: #{Format.plain(text)}\n")

      # The last words, with the backtrace of `exception` if there is one. Nowhere is left to report their own failure.
      def failure(text, exception)
        error(text)
        write(@err, exception.full_message(highlight: false)) if exception && !exception.is_a?(Error)
      rescue IOError, SystemCallError
        nil
      end

      private

      def terminal? = @out.tty? && ENV.fetch("TERM", nil) != "dumb"

      def tick(text, began)
        loop do
          sleep 1
          progress("#{text} (#{(Clock.now - began).round} s)")
        end
      rescue IOError, SystemCallError
        nil # The terminal has gone, and the work goes on.
      end

      def paint(text)
        return text unless @color

        COLORS.reduce(text) { |painted, (words, code)| painted.gsub(words) { |word| "\e[#{code}m#{word}\e[0m" } }
      end

      # A reader that has left, as `head` does, is no failure: the files are still saved, and the status is the same.
      def write(stream, text)
        @progress.erase
        stream.write(text)
        stream.flush
        nil
      rescue Errno::EPIPE
        nil
      end

      # Whatever else prints meanwhile, a child process included, goes to standard error.
      def reserve_output
        original = @out
        descriptors = [original, @err].all?(IO)
        @out = original.dup.tap { original.reopen(@err) } if descriptors
        $stdout = @err
        yield
      ensure
        restore(original) unless @out.equal?(original)
        @out = $stdout = original
      end

      def restore(original)
        original.reopen(@out)
        @out.close
      rescue Errno::EPIPE
        nil
      end
    end
    private_constant :Console
  end
end
