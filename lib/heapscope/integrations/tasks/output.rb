# frozen_string_literal: true

module HeapScope
  module Tasks
    # The file that OUTPUT names, in the format of its extension.
    class Output
      # `writers` has, for each extension but ".txt", a method of the result or a Proc of the result and the path.
      def initialize(settings, console, writers)
        @console = console
        @writers = writers
        @path = settings.output([*writers.keys, ".txt"])
      end

      def wanted? = !@path.nil?

      def save(result, text)
        return unless wanted?

        writer = @writers[File.extname(@path)]
        writer ? writer.to_proc.call(result, @path) : AtomicFile.write(@path, "#{text.chomp}\n")
        @console.say("", "Saved #{Format.plain(@path)}")
      end
    end
  end
end
