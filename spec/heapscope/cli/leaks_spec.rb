# frozen_string_literal: true

RSpec.describe "What `heapscope leaks` takes" do
  include_context "with the command line"

  let(:leak) { "LOG = []\n100.times { LOG << ('x' * 100) }\n" }
  let(:records) { File.join(Subprocess::ROOT, "spec/fixtures/records-2") }

  it "runs a script, and says that --ignore takes its pattern" do
    File.write("work.rb", leak)
    expect(heapscope("leaks", "work.rb", "--cycles", "4"))
      .to have_attributes(status: 1, stdout: /\A1 leak found in 4 cycles \(after 1 .*^LOG .*goes in --ignore/m)
  end

  it "does not say that a library stored the entries which it only made", :hook do
    File.write("work.rb", "require 'json'\nmodule Audit; LOG = []; end\n100.times { Audit::LOG << JSON.generate([1]) }")
    expect(heapscope("leaks", "work.rb", "--cycles", "4").stdout)
      .to match(/Allocated +work.rb:3/).and(satisfy { !_1.match?(/Stored .*json/) })
  end

  it "runs a file whose first line names Ruby, and sets aside what --ignore names" do
    File.write("work", "#!/usr/bin/env ruby\n#{leak}")
    expect(heapscope("leaks", "work", "--cycles", "8", "--ignore", "LOG"))
      .to have_attributes(status: 0, stdout: /Set aside +LOG/)
  end

  it "reads a recorder's folder as the postmortem does" do
    expect(cli("leaks", records).to_a).to eq(cli("postmortem", records).to_a)
    expect(cli("leaks", records, "--markdown")).to have_attributes(status: 1, stdout: /\A# .*1 leak/m)
  end

  it "takes a number for a pid" do
    pid = spawn("true").tap { Process.wait(_1) }.to_s
    expect(cli("leaks", pid)).to eq(cli("leaks", "--pid", pid)).and have_attributes(stderr: /process #{pid}/)
  end

  it "never runs a file that is not plainly a script" do
    code = "File.write('ran', '')"
    { "work.txt" => code, "work" => code, "work.sh" => "#!/home/ruby/sh\n#{code}",
      "dump.rb" => %({"address":"0x1", "type":"STRING", "value":"\#{#{code}}"}\n) }.each do |name, text|
      File.write(name, text)
      expect(cli("leaks", name)).to be_refused(/#{name}: this is not a Ruby script.*heapscope heap/)
      expect(cli("leaks", name, name)).to be_refused(/#{name}: /)
    end
    expect(File).not_to exist("ran")
  end

  {
    [] => /needs one Ruby script, one pid, two or more heaps, or a recorder's folder/,
    %w[gone.rb] => /gone\.rb does not exist/,
    %w[a.rb b.rb] => /give a\.rb or b\.rb, not both/,
    %w[a.rb trend.json] => /give a\.rb or trend\.json, not both/,
    %w[. a.rb] => /give \. or a\.rb, not both/,
    %w[12 34] => /give 12 or 34, not both/,
    %w[a.rb --pid 12] => /give --pid 12 or a\.rb, not both/,
    %w[7] => %r{write --pid 7 or \./7},
    %w[0] => /PID must be a whole number of at least 1/,
    %w[a.rb --attach] => /--attach works only with a pid/,
    %w[. --cycles 3] => /--cycles works only with a script/,
    %w[a.rb -o a.rb] => /would overwrite the input a\.rb/,
    %w[a.rb -o a.rb/report.json] => /cannot write/,
    %w[.] => /has no record/
  }.each do |argv, cause|
    it "refuses #{argv.inspect}, and runs nothing" do
      %w[a.rb b.rb 7].each { File.write(_1, "File.write('ran', '')") }
      expect(cli("leaks", *argv)).to be_refused(cause)
      expect(File).not_to exist("ran")
    end
  end
end
