# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Shows the help.
      class HelpCommand < Command
        command "help", "Show the main commands, or one command's help.", arguments: "[COMMAND]", configured: false
        option "--all", "List every command, the global options and the exit statuses."

        def self.suggestions = Registry.words

        def call(word = nil)
          return list unless word

          command = Registry.fetch(word)
          show(Manual.describe(command)) { Manual.page(command) }
        end

        private

        def list
          show(Registry.commands.map { Manual.describe(_1) }) { options[:all] ? Manual.overview : Manual.problems }
        end
      end

      # Prints the manual page.
      class ManCommand < Command
        command "man", "Print the manual page. Read it with `heapscope man | man -l -`.", configured: false

        def call = ManPage.render.then { |page| show({ man: page }) { page } }
      end

      # Prints a completion script.
      class CompletionCommand < Command
        command "completion", "Print a shell's completion script.", arguments: "bash|zsh|powershell", configured: false

        def call(shell) = Completion.public_send(shell).then { |script| show({ shell:, script: }) { script } }
      end

      # Prints the version.
      class VersionCommand < Command
        command "version", "Show the version.", configured: false

        def call = show({ version: VERSION }) { "heapscope #{VERSION}" }
      end

      # Describes the gem.
      class AboutCommand < Command
        command "about", "Say what heapscope is.", configured: false

        def call = HeapScope.about.then { |about| show({ version: VERSION, about: }) { about } }
      end

      # Lists the finding codes.
      class CodesCommand < Command
        command "codes", "List the finding codes."

        def call = show(Catalog.codes) { Catalog.to_text }
      end

      # Explains one.
      class ExplainCommand < Command
        command "explain", "Say what a finding code means.", arguments: "CODE"

        def self.suggestions = Diagnostics::CODES.keys

        def self.known_code(text)
          Catalog.lookup(text)&.fetch(:id) ||
            raise(UsageError, "unknown finding code #{text.inspect}; see `heapscope codes`")
        end

        def call(text)
          code = self.class.known_code(text)
          show(Catalog.lookup(code)) { Catalog.explain(code) }
        end
      end
    end
  end
end
