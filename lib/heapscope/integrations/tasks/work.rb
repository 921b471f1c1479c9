# frozen_string_literal: true

module HeapScope
  module Tasks
    # What one cycle does: send PATHS, load FILE or run TASK, REPEAT times.
    class Work
      # Checks the settings, which needs no boot.
      def initialize(settings)
        @settings = settings
        @repeat = settings.read("REPEAT", :count, 1)
        @kind = settings.work
        @subject = find_subject
        @host = settings.host if @kind == "PATHS"
        @requests = nil
      end

      def boot
        App.boot
        @requests = Requests.new(App.rack, @subject, origin: App.origin(*@host)) if @kind == "PATHS"
      end

      def call
        @repeat.times do
          next @requests.call if @requests

          Tasks.guard(@settings[@kind]) { @kind == "FILE" ? load(@subject) : invoke(*@subject) }
        end
      end

      def notes = App.notes + (@requests&.notes || [])
      def failed? = @requests&.failed? || false

      def to_s
        what = @kind == "PATHS" ? "GET #{@subject.join(", ")}" : @settings[@kind]
        Format.plain("#{what}#{", #{Format.count(@repeat)} times a cycle" if @repeat > 1}")
      end

      private

      def find_subject
        case @kind
        when "PATHS" then @settings.paths
        when "FILE" then find_file(@settings["FILE"])
        when "TASK" then find_task(@settings["TASK"])
        else raise BadInput, "name the work with PATHS=/posts,/posts/1 or FILE=work.rb or TASK=name"
        end
      end

      def find_file(name)
        File.file?(name) ? File.expand_path(name) : raise(BadInput, "FILE #{File.expand_path(name)} is not a file")
      end

      def find_task(text)
        name, arguments = ::Rake.application.parse_task_string(text)
        raise BadInput, "TASK cannot be one of heapscope's own" if name.start_with?("heapscope:")
        raise BadInput, "TASK #{name} is not a task; rake -AT lists them" unless ::Rake::Task.task_defined?(name)

        [name, arguments]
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
