# frozen_string_literal: true

require "fileutils"
require "stringio"

# Runs the command line in a folder of its own, which starts with the saved files of spec/fixtures.
RSpec.shared_context "with the command line" do
  before(:context) { require "heapscope/cli" }

  around do |example|
    saved = ENV.to_h
    ENV.delete_if { |name, _| name.start_with?("HEAPSCOPE_") || name == "NO_COLOR" }
    Dir.mktmpdir("heapscope-cli") do |dir|
      FileUtils.cp(Dir[File.join(Subprocess::ROOT, "spec/fixtures/*.json")], dir)
      Dir.chdir(dir) { example.run }
    end
  ensure
    ENV.replace(saved)
  end

  # In this process.
  def cli(*argv, out: StringIO.new)
    streams = [$stdout, $stderr]
    $stdout = out
    $stderr = StringIO.new
    status = HeapScope::CLI.run(argv)
    Subprocess::Result.new(out.string, $stderr.string, status)
  ensure
    $stdout, $stderr = streams
  end

  def cli_json(*argv) = JSON.parse(cli(*argv, "--json").stdout, symbolize_names: true)

  def executable = [RbConfig.ruby, File.join(Subprocess::ROOT, "exe/heapscope")]

  # In a process of its own.
  def heapscope(*argv)
    run_command(*executable, *argv, chdir: Dir.pwd).tap { |result| result.status = result.status.exitstatus }
  end

  def be_refused(cause)
    have_attributes(status: 2, stderr: match(/\Aheapscope: [^\n]+\n\z/).and(match(cause)))
  end
end
