# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Runs any Ruby program unedited, and reports when it ends.
      class RunCommand < Command
        include Reporting

        # What a shell gives for a command that it cannot find, and for one that it cannot run.
        NOT_FOUND = 127
        NOT_RUN = 126

        command "run", "Run any Ruby program, and say where its memory was at the peak. Exits as it did.",
                arguments: "COMMAND...", configured: false
        answers "A script, a job or a test run takes too much memory."
        example "-- ruby import.rb", "Name the lines and variables that had the memory at the peak."
        example "--html run.html -- bin/rails server", "Watch a server until you stop it, and save a page."
        takes Options.output("Save the report as JSON."), Options::HTML
        option "--dir DIR", "Keep the records and traces in a new folder inside this one.", type: :path
        option "--every SECONDS", "The time between the recorder's captures.", type: :positive, default: 60

        def call(*words)
          check
          folder = Run::Folder.new(make_folder)
          began = Clock.now
          status = launch(words, folder)
          return status if status.is_a?(Integer)

          command = { program: File.basename(words.first), **ending(status), seconds: Clock.now - began }
          reported = report(folder, command)
          status.success? && !reported ? EXIT_INVALID : status.exitstatus || end_by(status.termsig)
        ensure
          tidy(folder) if folder
        end

        private

        def outputs(*) = super.reject { |flag, _| flag == "--dir" }

        def check
          raise UsageError, "standard output is the command's, so save the JSON with -o FILE" if options[:json]

          check_writable
        end

        def make_folder
          Library.load("tmpdir", "fileutils")
          @keep = options[:dir]&.then { FilePath.absolute(_1) }&.tap { AtomicFile.make_folder(_1) }
          File.expand_path(Dir.mktmpdir("heapscope-run-", @keep))
        end

        def launch(words, folder)
          Run::Launch.call(words, folder, options[:every])
        rescue SystemCallError => e
          @keep = nil
          console.error(["cannot run #{words.first}: #{ErrorLine.cause(e)}", *FileKind.advice(words.first)].join("; "))
          e.is_a?(Errno::ENOENT) ? NOT_FOUND : NOT_RUN
        end

        def ending(status)
          { exit_status: status.exitstatus, signal: status.termsig&.then { Signal.signame(_1) || _1.to_s } }
        end

        # False if it failed, which must not hide how the command ended.
        def report(folder, command)
          HeapScope.config.quiet = options[:quiet] || false
          console.progress("heapscope: making the report")
          outcome = Run::Outcome.new(folder, command, console)
          @keep ||= outcome.running.positive?
          console.aside("\n#{outcome.to_text.chomp}") unless options[:quiet]
          save(outcome, output: :save, html: :save_html)
          true
        rescue Error, SystemCallError => e
          console.failure(e.message, nil)
          false
        end

        def tidy(folder)
          return FileUtils.rm_rf(folder.path) unless @keep

          console.notice("The records are in #{folder.path}, for `heapscope postmortem`.") unless options[:quiet]
        end

        # A shell tells a program that a signal ended from one that exited. This process has no core worth a dump.
        def end_by(signal)
          Process.setrlimit(:CORE, 0)
          raise SignalException, signal, [] # Ruby prints a backtrace for SIGSEGV, and this one would mislead.
        end
      end
    end
  end
end
