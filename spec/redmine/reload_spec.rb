# frozen_string_literal: true

RSpec.describe "rake heapscope:leaks RELOAD=1 on Redmine" do
  def in_redmine
    home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
    { chdir: File.join(home, "redmine"), env: { "RAILS_ENV" => "development" }, timeout: 900 }
  end

  def release(pins)
    result = run_command(*Subprocess::RUBY, File.join(__dir__, "fixtures/release_pins.rb"), *pins, **in_redmine)
    JSON.parse(result.check!.stdout.lines.last, symbolize_names: true)
  end

  before(:context) do
    run_command(*Subprocess::RUBY, "bench/redmine/drive.rb", timeout: 600).check! # Seeds the database.
    Dir.mktmpdir("heapscope-reload") do |dir|
      @result = rake("-r", "heapscope/rake", "heapscope:leaks", "RELOAD=1", "PATHS=/projects/demo",
                     "OUTPUT=#{dir}/report.json", **in_redmine)
      @report = HeapScope::Report.load("#{dir}/report.json")
    end
  end

  let(:pins) { @report.findings.select { |finding| finding.code == "HS013" }.map(&:subject) }

  it "names the line that includes a reloaded module, and the VM's table" do
    includer = @report.holders.find { |holder| holder.path == "ActiveRecord::Base.ancestors" }

    expect(@result).to exit_with(1)
    expect(includer.allocation_sites.map { _1[:site] }).to all(start_with("lib/redmine/preparation.rb:")).and be_any
    expect(pins).to include("<VM global call cache>")
  end

  it "frees the old classes when all that it names is released, and not before the VM's table is" do
    counts = release(pins)

    expect(counts).to include(before: be >= 2, roots: include("<VM global call cache>"), after: be <= 1)
  end

  it "frees next to none while the program's own pin is left" do
    expect(release(pins.grep_v(/\AActiveRecord::Base/))).to include(after: be >= 8)
  end
end
