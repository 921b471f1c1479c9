# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Reads what the recorder left.
      class PostmortemCommand < Command
        include Reporting

        command "postmortem", "Say how each recorded process ended, and why its memory grew.",
                arguments: "DIR..."
        answers "A process was killed, and the recorder was on."
        example "log/heapscope", "Read the folder that config.heapscope.record_dir names."
        example "web-1/ web-2/ --html why.html", "Join the folders of several hosts, and save a page."
        reads "**/{timeline,exited,capture-*.heap}"
        accepts :records
        takes Options::IGNORE, Options.output("Save the answer as JSON."), Options::HTML

        def call(*folders)
          postmortem = Postmortem.new(folders, console)
          publish(postmortem)
          ExitStatus.of(postmortem.report.verdict)
        end
      end
    end
  end
end
