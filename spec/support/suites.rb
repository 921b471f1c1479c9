# frozen_string_literal: true

require "fileutils"

# Runs test suites under heapscope/suite, each in a process of its own.
module Suites
  RSPEC = ["-e", 'require "rspec/core"; RSpec::Core::Runner.invoke', "--", "spec"].freeze
  MINITEST = ["-e", 'Dir["./test/*_test.rb"].each { require _1 }', "--"].freeze

  Run = Struct.new(:result, :report)

  # Writes `files` to a new folder, and yields that.
  def with_project(files)
    Dir.mktmpdir("heapscope-project") do |dir|
      files.each do |name, source|
        FileUtils.mkdir_p(File.dirname(path = File.join(dir, name)))
        File.write(path, source)
      end
      yield File.realpath(dir)
    end
  end

  # `arguments` are Ruby's. The report is nil if none was saved.
  def run_suite(dir, *arguments, env: {}, **options)
    Dir.mktmpdir do |folder|
      output = File.join(folder, "report.json")
      env = { "HEAPSCOPE_SUITE_OUTPUT" => output, **env }
      result = run_command(*Subprocess::RUBY, *arguments, env:, chdir: dir, **options)
      Run.new(result, (HeapScope::Report.load(output) if File.exist?(output)))
    end
  end

  def run_rspec(files, *arguments, **options)
    with_project(files) { |dir| run_suite(dir, *RSPEC, "-r", "heapscope/suite", *arguments, **options) }
  end

  def run_minitest(files, *arguments, **options)
    with_project(files) { |dir| run_suite(dir, "-rheapscope/suite", *MINITEST, *arguments, **options) }
  end
end
