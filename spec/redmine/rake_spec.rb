# frozen_string_literal: true

RSpec.describe "rake heapscope:leaks on Redmine" do
  def leaks(env = {})
    home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
    rake("-r", "heapscope/rake", "heapscope:leaks", "PATHS=/,/projects/demo,/issues/1",
         chdir: File.join(home, "redmine"), env: { "RAILS_ENV" => "production", **env }, timeout: 600)
  end

  # Seeds the database.
  before(:context) { run_command(*Subprocess::RUBY, "bench/redmine/drive.rb", timeout: 600).check! }

  it "is quiet when clean" do
    expect(leaks).to exit_with(0).and have_attributes(stdout: /^No leak found/)
  end

  it "names the planted leak and its line" do
    result = leaks("LEAK" => "1")

    expect(result).to exit_with(1)
    expect(result.stdout).to include("1 leak found", "Ops::RequestAudit.@by_request", "request_audit.rb:")
  end
end
