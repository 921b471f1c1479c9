# frozen_string_literal: true

require "fileutils"

# Run by `rake redmine`.
RSpec.describe "Redmine's memory by library" do
  include_context "with the command line"

  let(:home) { ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") } }

  def boot(file)
    run_ruby(<<~RUBY, file, env: { "RAILS_ENV" => "production" }, chdir: Dir.pwd, timeout: 900).check!
      require "./redmine/config/environment"
      GC.start
      HeapScope::Heap.capture.save(ARGV[0])
    RUBY
    HeapScope::Heap.load(file)
  end

  def leave_out_rouge
    File.write("redmine/Gemfile", File.read("redmine/Gemfile").sub(/^gem 'rouge'.*/, ""))
    source = "redmine/lib/redmine/syntax_highlighting.rb"
    File.write(source, File.read(source).sub("require 'rouge'", "").sub(" < ::Rouge::Formatter", ""))
  end

  def bytes(heap, name) = heap.libraries.find { _1[:name] == name }&.fetch(:bytes)

  it "explains its ten largest libraries, shares little, and falls by Rouge's row without Rouge" do
    FileUtils.cp_r(File.join(home, "redmine"), ".")
    with = boot("with.heap")
    leave_out_rouge
    without = boot("without.heap")
    largest = (with.libraries.map { _1[:name] } - ["(shared)"]).first(10)
    text = cli("heap", "with.heap").stdout

    expect(largest).to include("app", "rouge", "activerecord", "ruby", "mail")
    expect(largest).to all(satisfy { text.match?(/^#{_1}: \w+ \d+%.*\n +[\d.,]+ [KM]B  \S/) })
    expect(bytes(with, "(shared)")).to be < 0.15 * with.total_bytes
    expect(bytes(without, "rouge")).to be_nil
    expect(with.total_bytes - without.total_bytes).to be_within(10).percent_of(bytes(with, "rouge"))
  end
end
