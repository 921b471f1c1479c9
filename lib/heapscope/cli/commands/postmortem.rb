# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Reads what the recorder left.
      class PostmortemCommand < Command
        include Reporting

        command "postmortem", "Say how each recorded process ended, and why its memory grew.",
                arguments: "DIR..."
        reads "**/{timeline,exited,capture-*.heap}"
        takes Options::IGNORE, Options.output("Save the answer as JSON."), Options::HTML

        def call(*folders)
          postmortem = Postmortem.new(folders, console)
          console.result(postmortem) { postmortem.to_text }
          save(postmortem, output: :save, html: :save_html)
          ExitStatus.of(postmortem.report.verdict)
        end
      end
    end
  end
end
