# frozen_string_literal: true

RSpec.describe "the gate on size on Redmine" do
  include ValueBuilders

  def run(name, *arguments)
    home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
    rake("-r", "heapscope/rake", *arguments, "heapscope:#{name}", "PATHS=/,/issues/1", "CYCLES=4",
         "BASELINE=#{scratch("baseline.json")}",
         chdir: File.join(home, "redmine"), env: { "RAILS_ENV" => "production" }, timeout: 600)
  end

  # Seeds the database.
  before(:context) { run_command(*Subprocess::RUBY, "bench/redmine/drive.rb", timeout: 600).check! }

  it "passes the same build, and names a new table and a page that loads more records" do
    change = scratch_file("change.rb", <<~RUBY)
      Rake::Task.define_task(:environment) do
        ZIP_CODES = Array.new(200_000) { |code| code.to_s.ljust(100) }
        IssuesController.before_action { Issue.limit(200).map(&:attributes) }
      end
    RUBY
    run(:baseline).check!

    expect(run(:check)).to exit_with(0).and have_attributes(stdout: /Compared the heap and 2 endpoints: nothing/)
    expect(run(:check, "-r", change))
      .to exit_with(1).and have_attributes(stdout: %r{in ZIP_CODES.*GET /issues/1 allocates.*change\.rb:3}m)
  end
end
