# frozen_string_literal: true

module HeapScope
  module Tasks
    # A task's output: results on standard output, and warnings and progress on standard error.
    class Console
      def initialize(task_name)
        @task_name = task_name
        @progress = ProgressLine.new
      end

      def progress(text) = @progress.show("#{@task_name}: #{text}")

      # Yields `count` times, and shows how far it is.
      def repeat(stage, count)
        count.times do |index|
          progress("#{stage} #{index + 1} of #{count}")
          yield
        end
      end

      def say(*lines)
        @progress.erase
        $stdout.puts(*lines)
        $stdout.flush
      end

      def warn(text)
        @progress.erase
        $stderr.write("#{@task_name}: #{Format.plain(text)}\n")
      end
    end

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

        @console.progress("writing #{File.basename(@path)}")
        writer = @writers[File.extname(@path)]
        writer ? writer.to_proc.call(result, @path) : AtomicFile.write(@path, "#{text.chomp}\n")
        @console.say("", "Saved #{Format.plain(@path)}")
      end
    end
  end
end
