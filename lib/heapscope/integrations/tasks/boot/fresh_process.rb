# frozen_string_literal: true

module HeapScope
  module Tasks
    class Boot
      # Boots the app in a new Ruby, which runs main.rb with this task's environment. The two share only a file, which
      # has first the question and then the answer.
      class FreshProcess
        MAIN = File.expand_path("main.rb", __dir__)

        def initialize
          raise CapabilityError, "it reads Linux's /proc, so run it where the app is deployed" unless Mappings.known?

          @environment = App.rails&.then { _1.paths["config/environment"].existent.first }
          return if @environment || File.file?(App::RACKUP)

          raise BadInput, "it needs a Rails app or a #{App::RACKUP}, and #{FilePath.of(Dir.pwd)} has neither"
        end

        # Gives what the `job` found. What the app prints goes to `output`.
        def call(job, question, output:)
          Library.load("tmpdir")
          Dir.mktmpdir("heapscope-boot") do |folder|
            JsonOutput.save(file = File.join(folder, "exchange.json"), question)
            status = wait(Process.spawn(*ruby, MAIN, job, file, *@environment, in: File::NULL, %i[out err] => output))
            answer(NativeJson.parse(File.binread(file)), status)
          end
        end

        private

        def ruby = [RbConfig.ruby, *Extension.load_path.map { "-I#{_1}" }, "-rheapscope/base"]

        def wait(pid)
          status = Process.wait2(pid).last
        ensure
          Process.kill(:KILL, pid) && Process.wait(pid) unless status
        end

        def answer(reply, status)
          raise reply[:is_limit] ? CapabilityError : BadInput, reply[:error] if reply.key?(:error)

          reply.fetch(:answer) { raise BadInput, "the app #{ending(status)} before it could be measured" }
        end

        def ending(status)
          return "exited with status #{status.exitstatus}" unless status.signaled?

          "was killed by SIG#{Signal.signame(status.termsig)}"
        end
      end
    end
  end
end
