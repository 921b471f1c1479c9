# frozen_string_literal: true

RSpec.describe "A command that is given another's input" do
  include_context "with the command line"

  fixtures = File.join(Subprocess::ROOT, "spec/fixtures")
  inputs = { "heap" => "#{fixtures}/released-1.0/1.heap", "report" => "report-1.0.json",
             "postmortem" => "#{fixtures}/records-2", "traces" => "#{fixtures}/trace_dir-3" }

  inputs.each do |right, input|
    it "names #{right}, which reads it" do
      wrong = (inputs.keys - [right]).map { cli(_1, input) }
      expect([*wrong, cli(input)]).to all(be_refused(/so try `heapscope #{right} #{Regexp.escape(input)}`/))
      expect(cli(right, input).status).to be < 2
    end
  end

  it "names the command for a pid and for a script" do
    File.write("work.rb", "")
    expect(cli("heap", "4242")).to be_refused(/a pid, so try `heapscope memory 4242`/)
    expect([cli("work.rb"), cli("run", "work.rb")].map(&:stderr)).to all(include("`heapscope run -- ruby work.rb`"))
  end

  it "says how to get a page of a run, whose JSON is no leak report" do
    heapscope("run", "-o", "run.json", "--", "true")
    expect(cli("report", "run.json")).to be_refused(/no leak report.*--html/)
  end

  it "gives an example when an argument is missing" do
    expect(cli("memory")).to be_refused(/missing PID.*for example: heapscope memory 4242/)
  end
end
