# frozen_string_literal: true

module HeapScope
  class CLI
    # The help, from the declarations.
    module Manual
      TAGLINE = "find what keeps a Ruby process's memory"
      SYNOPSIS = "heapscope [options] COMMAND [arguments]"
      WIDTH = 100

      STATUSES = {
        EXIT_OK => "Fine.",
        EXIT_REGRESSION => "A leak from `leaks`, a regression, a finding at the --fail-on level or a failed self-test.",
        EXIT_INVALID => "Bad input: a flag, a file, or an error in the measured code.",
        EXIT_CAPABILITY => "A capability is missing, or a search for leaks was inconclusive.",
        EXIT_INTERRUPTED => "Interrupted."
      }.freeze

      class << self
        def environment
          declared = (Options::GLOBAL + Registry.commands.flat_map(&:options)).select(&:env)
          declared.to_h { |option| [option.env, "Stands for #{option.long} when that is not given."] }
                  .merge("NO_COLOR" => "Turns colour off.")
        end

        def overview
          groups = Registry.by_heading.flat_map do |heading, commands|
            section(heading, commands.map { |command| [command.words.join(", "), command.summary] })
          end
          ["heapscope: #{TAGLINE}", "", "Usage: #{SYNOPSIS}", *groups, *flags("Global options", Options::GLOBAL),
           *section("Environment", environment), *section("Exit status", STATUSES), "",
           "`heapscope help COMMAND` shows a command's options."]
        end

        def page(command)
          ["Usage: #{command.usage}", "", command.summary, *aliases(command), *flags("Options", command.options),
           *flags("Global options", Options::GLOBAL)]
        end

        def aliases(command) = command.words.drop(1).map { |word| "Also called #{word}." }

        def describe(command)
          { name: command.word, aliases: command.words.drop(1), usage: command.usage, summary: command.summary,
            options: command.options.map { |option| { flag: option.label, description: option.description } } }
        end

        private

        def flags(heading, options) = section(heading, options.map { |option| [option.label, option.description] })

        def section(heading, rows)
          return [] if rows.empty?

          width = [rows.map { |label, _| label.to_s.size }.max, 23].max
          lines = rows.flat_map do |label, text|
            text.scan(/\S.{0,#{WIDTH - width - 5}}(?=\s|\z)/)
                .map.with_index { |part, index| "  #{(index.zero? ? label.to_s : "").ljust(width)}  #{part}" }
          end
          ["", "#{heading}:", *lines]
        end
      end
    end
    private_constant :Manual
  end
end
