# frozen_string_literal: true

# Runs programs that have the recorder on, and reads what they leave in the folder "records".
RSpec.shared_context "with a recorder" do
  include_context "with the command line"

  before { skip "a forked capture needs Linux" unless RUBY_PLATFORM.include?("linux") }

  # The program may call these. `work_for` repeats its block until this process has taken so many captures.
  let(:helpers) { <<~'RUBY' }
    def die = Process.kill(:KILL, Process.pid)
    def captures = Dir["records/*-#{Process.pid}-*/capture-*"].map { _1[/(\d+)\.heap/, 1].to_i + 1 }.max.to_i
    def work_for(count) = ((yield; sleep 0.01) until captures >= count)
    def leave_root = (Process::Sys.setuid(65_534) if Process.euid.zero?)
    def share_records = File.chmod(0o777, ".", "records")
    module Audit
      LOG = []
      def self.record = LOG << ("s3cret" * 4000) # leak
    end
  RUBY

  def record(source, settings: "every: 0.2", **options)
    run_ruby(<<~RUBY, chdir: Dir.pwd, **options)
      #{helpers}
      HeapScope::Recorder.start(dir: "records", #{settings})
      #{source}
    RUBY
  end

  def postmortem(folder = "records") = cli_json("postmortem", folder)
  def processes(...) = postmortem(...).fetch(:processes)
  def kinds(process) = process[:causes].map { |cause| cause[:kind] }

  # All the text that the files have, with each capture unpacked.
  def contents(folder = "records")
    Dir["#{folder}/*/*"].map { |path| path.end_with?(".heap") ? saved_body(path) : File.binread(path) }.join
  end
end
