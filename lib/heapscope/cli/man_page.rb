# frozen_string_literal: true

module HeapScope
  class CLI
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
           *flags(command.options)]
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
