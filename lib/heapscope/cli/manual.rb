# frozen_string_literal: true

module HeapScope
  class CLI
    # The help, from the declarations.
    module Manual
      TAGLINE = "find out why a Ruby process's memory grows, or why it is this big"
      SYNOPSIS = "heapscope [options] COMMAND [arguments]"
      WIDTH = 100

      STATUSES = {
        EXIT_OK => "Fine.",
        EXIT_REGRESSION => "A leak, a regression, a finding at the --fail-on level or a failed self-test.",
        EXIT_INVALID => "Bad input, an error in the measured code, or any other error.",
        EXIT_CAPABILITY => "A capability is missing, or a search for leaks was inconclusive.",
        EXIT_INTERRUPTED => "Interrupted."
      }.freeze

      class << self
        def environment
          declared = (Options::GLOBAL + Registry.commands.flat_map(&:options)).select(&:env)
          declared.to_h { |option| [option.env, "Stands for #{option.long} when that is not given."] }
                  .merge("NO_COLOR" => "Turns colour off.")
        end

        def problems
          entries = Registry.commands.select(&:problem).flat_map { [_1.problem, "  #{_1.examples.keys.first}", ""] }
          ["heapscope: #{TAGLINE}", "Usage: #{SYNOPSIS}", "", *entries,
           "`heapscope help COMMAND` has more examples, and the command's options.",
           "`heapscope help --all` lists every command."]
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
          ["Usage: #{command.usage}", "", *Format.wrap(command.summary, WIDTH), *aliases(command), *examples(command),
           *flags("Options", command.options), *flags("Global options", Options::GLOBAL)]
        end

        def aliases(command) = command.words.drop(1).map { |word| "Also called #{word}." }

        def describe(command)
          { name: command.word, aliases: command.words.drop(1), usage: command.usage, summary: command.summary,
            problem: command.problem, examples: command.examples.map { |line, purpose| { line:, purpose: } },
            options: command.options.map { |option| { flag: option.label, description: option.description } } }
        end

        private

        def examples(command)
          lines = command.examples.flat_map { |line, purpose| ["  #{line}", "      #{purpose}"] }
          lines.empty? ? [] : ["", "Examples:", *lines]
        end

        def flags(heading, options) = section(heading, options.map { |option| [option.label, option.description] })

        def section(heading, rows)
          return [] if rows.empty?

          width = [rows.map { |label, _| label.to_s.size }.max, 23].max
          ["", "#{heading}:", *Table.labelled(rows.map { [_1, Format.wrap(_2, WIDTH - width - 4)] }, width)]
        end
      end
    end
    private_constant :Manual

    # The manual page in roff, from the declarations.
    module ManPage
      class << self
        def render
          [
            %(.TH HEAPSCOPE 1 "" "heapscope #{VERSION}" "User Commands"), ".nh", ".ad l",
            ".SH NAME", "heapscope \\- #{escape(Manual::TAGLINE)}", ".SH SYNOPSIS", escape(Manual::SYNOPSIS),
            ".SH OPTIONS", "These work before or after the command.", *flags(Options::GLOBAL),
            ".SH COMMANDS", *Registry.commands.flat_map { |command| entry(command) },
            ".SH ENVIRONMENT", *items(Manual.environment), ".SH EXIT STATUS", *items(Manual::STATUSES), ""
          ].join("\n")
        end

        private

        def entry(command)
          [%(.SS "#{escape(command.usage)}"), escape([command.summary, *Manual.aliases(command)].join(" ")),
           *items(command.examples), *flags(command.options)]
        end

        def flags(options) = items(options.map { |option| [option.label, option.description] })
        def items(rows) = rows.flat_map { |label, text| [".TP", "\\fB#{escape(label.to_s)}\\fR", escape(text)] }

        def escape(text)
          text.gsub(/[\\\-'"]/, "\\" => "\\e", "-" => "\\-", "'" => "\\(aq", '"' => "\\(dq").sub(/\A(?=\.)/) { "\\&" }
        end
      end
    end
    private_constant :ManPage
  end
end
