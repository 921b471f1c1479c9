# frozen_string_literal: true

module HeapScope
  module Tasks
    # What one cycle does: send PATHS, replay HAR, run FILE or run TASK, REPEAT times.
    class Work
      REQUESTS = { "PATHS" => Requests, "HAR" => Replay }.freeze
      NO_WORK = "name the work with PATHS=/posts,/posts/1 or HAR=visit.har or FILE=work.rb or TASK=name"

      # Checks the settings, which needs no boot.
      def initialize(settings, console, repeat: settings.read("REPEAT", :count, 1))
        @settings = settings
        @console = console
        @repeat = repeat
        @kind = settings.work
        @requests = REQUESTS[@kind]&.new(settings)
        @subject = find_subject unless @requests
      end

      # A block gets the Rack app, and gives what to send the requests to.
      def boot
        @requests&.warnings&.each { |warning| @console.warn(warning) }
        Visit.load_libraries if @requests
        App.boot
        @requests&.connect(block_given? ? yield(App.rack) : App.rack)
      end

      # A block is given the last of the repeats to run.
      def call
        (@repeat - 1).times { once }
        block_given? ? yield(-> { once }) : once
      end

      # Refuses work that would do nothing after its first cycle.
      def check_repeats = (@subject.check_work if @kind == "FILE")

      # Whether it is known to only read. A file or a task may do anything.
      def read_only? = @requests&.read_only? || false

      def notes = App.notes + missed
      def missed = @requests&.notes || []
      def failed? = @requests&.failed? || false

      # PATHS or TASK without its values, or nil for other work. It knows the app's routes once the work has run.
      def mask
        case @kind
        when "PATHS" then @requests.mask
        when "TASK" then Mask.task(@settings["TASK"])
        end
      end

      # For each request or job of one repeat, a name that has no value or folder. A recording has none.
      def names
        case @kind
        when "PATHS" then @requests.names
        when "HAR" then []
        else [mask || File.basename(name)]
        end
      end

      def to_s
        what = @requests || (@kind ? name : "No work")
        Format.plain("#{what}#{", #{Format.count(@repeat)} times a cycle" if @repeat > 1}")
      end

      private

      def once
        return @requests.call if @requests
        return @subject.as_program(&:call) if @kind == "FILE"

        Tasks.guard(name) { invoke(*@subject) } if @kind
      end

      def name = mask || @settings[@kind]

      def find_subject
        case @kind
        when "FILE" then find_file(@settings.path("FILE"))
        when "TASK" then find_task(@settings["TASK"])
        else raise BadInput, NO_WORK unless @settings["RELOAD"] == "1"
        end
      end

      def find_file(name)
        raise BadInput, "FILE #{FilePath.expand(name)} is not a file" unless File.file?(name)

        Script.read(name).tap(&:define_once)
      end

      def find_task(text)
        name, arguments = ::Rake.application.parse_task_string(text)
        raise BadInput, "TASK cannot be one of heapscope's own" if name.start_with?("heapscope:")
        return [name, arguments] if ::Rake::Task.task_defined?(name)

        raise BadInput, "TASK #{Mask.task(name)} is not a task; rake -AT lists them"
      end

      # The task is looked up each time, so that no path to its variables leads through this object.
      def invoke(name, arguments)
        task = ::Rake::Task[name]
        reenable(task)
        task.invoke(*arguments)
      end

      # Prerequisites are set-up and run once, unless they are all that the task consists of.
      def reenable(task, seen = [])
        return if task.name == "environment" || seen.include?(task)

        task.reenable
        task.prerequisite_tasks.each { |other| reenable(other, [*seen, task]) } if task.actions.empty?
      end
    end
  end
end
