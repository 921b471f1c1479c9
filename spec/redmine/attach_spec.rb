# frozen_string_literal: true

# Run by `rake redmine`. Requests are in flight throughout.
RSpec.describe "leaks --pid --attach on a Redmine that was started without heapscope" do
  include_context "with a plain program"
  include_context "with traffic for Redmine"

  def watch_redmine(leak:, workers:)
    env = { "PLAIN" => "1", "SEED" => "3", "REQUESTS" => "20000", "LEAK" => leak ? "1" : nil }
    with_puma("spec/redmine/fixtures/production.ru", threads: 3, workers:, env:) do |puma|
      under_traffic(puma, 3) do
        1.upto(100) { |count| puma.await("request #{count}") { statuses.size >= count } }
        expect(File.read("/proc/#{puma.pid}/maps")).not_to include("heapscope.so")
        run_command(*executable, "leaks", "--pid", puma.pid.to_s, "--attach", "--every", "8", timeout: 900)
      end
    end
  end

  [0, 2].each do |workers|
    it "names the planted leak with its line, with #{workers} workers" do
      expect(watch_redmine(leak: true, workers:)).to have_attributes(
        status: have_attributes(exitstatus: 1), stderr: "",
        stdout: %r{\A1 leak found.*^Ops::RequestAudit.@by_request .*config/initializers/request_audit.rb:9}m
      )
      expect(failures).to be_empty
    end
  end

  it "finds no leak without it" do
    expect(watch_redmine(leak: false, workers: 0)).to have_attributes(status: be_success, stderr: "")
    expect(failures).to be_empty
  end
end
