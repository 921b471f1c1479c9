# frozen_string_literal: true

require_relative "gems/tasks"

desc "Build the source gem and every precompiled gem into pkg/, and try them; needs root"
task gems: %w[build gems:build gems:try]

namespace :gems do
  desc "Build the precompiled gems into pkg/, or one of them: gems:build[#{Gems::PLATFORMS.first}]"
  task :build, [:platform] do |_, arguments|
    Gems.build(arguments[:platform] ? arguments.to_a : Gems::PLATFORMS)
  end

  desc "Install the gems in pkg/ on every Ruby, on Debian 13 and under qemu, and find a leak; needs root"
  task(:try) { Gems.try }

  desc "Install from pkg/ on this Ruby, which must pick this platform's gem, and find a leak: gems:try_here[ruby]"
  task :try_here, [:platform] do |_, arguments|
    Gems.try_here(arguments[:platform] || abort("Name a platform: #{[*Gems::PLATFORMS, "ruby"].join(", ")}"))
  end
end
