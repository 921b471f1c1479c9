# frozen_string_literal: true

namespace :docs do
  desc "Rewrite the commands in docs/command-line.md from their declarations"
  task :commands do
    require "json"
    path = "docs/command-line.md"
    commands = JSON.parse(IO.popen([RbConfig.ruby, "exe/heapscope", "help", "--json"], &:read), symbolize_names: true)
    main, others = commands.partition { |command| command[:problem] }
    sections = main.map do |command|
      flags = command[:options].map { |option| "- `#{option[:flag]}`: #{option[:description]}\n" }
      "\n### #{command[:name]}\n\n`#{command[:usage]}`\n\n#{command[:summary]}\n\n#{flags.join}"
    end
    lines = others.map do |command|
      "- #{[command[:name], *command[:aliases]].map { "`#{_1}`" }.join(", ")}: #{command[:summary]}\n"
    end
    rest = "\n## Other commands\n\n`heapscope help COMMAND` gives their arguments and flags.\n\n#{lines.join}"
    File.write(path, File.read(path, encoding: "UTF-8")[/.*^## Commands\n/m] + sections.join + rest)
  end
end
