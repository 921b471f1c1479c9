# frozen_string_literal: true

namespace :docs do
  desc "Rewrite the commands in docs/command-line.md from their declarations"
  task :commands do
    require "json"
    path = "docs/command-line.md"
    commands = JSON.parse(IO.popen([RbConfig.ruby, "exe/heapscope", "help", "--json"], &:read), symbolize_names: true)
    sections = commands.map do |command|
      aliases = command[:aliases].map { |word| " Also called `#{word}`." }.join
      rows = command[:options].map { |option| "| `#{option[:flag]}` | #{option[:description].gsub("|", "\\|")} |\n" }
      table = "\n| option | |\n|---|---|\n#{rows.join}" if rows.any?
      "\n### #{command[:name]}\n\n`#{command[:usage]}`\n\n#{command[:summary]}#{aliases}\n#{table}"
    end
    File.write(path, File.read(path, encoding: "UTF-8")[/.*^## Commands\n/m] + sections.join)
  end
end
