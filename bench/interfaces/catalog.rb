# frozen_string_literal: true

require_relative "shell"

module Bench
  module Interfaces
    # Every command, rake task, matcher, assertion and page, as the gem itself has them.
    module Catalog
      LIST = <<~RUBY
        %w[cli rake rspec minitest].each { require "heapscope/\#{_1}" }
        puts HeapScope::CLI.const_get(:Registry).commands.map(&:word), Rake::Task.tasks.map(&:name),
             [HeapScope::RSpecMatchers, HeapScope::Minitest].flat_map(&:public_instance_methods)
      RUBY

      def self.names
        pages = Dir["#{Shell::ROOT}/lib/heapscope/render/page/*_page.rb"].map { File.basename(_1, ".rb") }
        names = IO.popen([*Shell::RUBY, "-e", LIST], &:read).split
        Process.last_status.success? ? names + pages : abort("The interfaces could not be listed.")
      end
    end
  end
end
