# frozen_string_literal: true

# The recording is Chromium's default export, without most assets, the response bodies and the initiators. In it, the
# admin logs in, creates an issue, adds a note to it and edits a wiki page. Each example has a copy of the database.
RSpec.describe "rake heapscope:leaks behind Redmine's login" do
  include ValueBuilders

  let(:home) { ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") } }
  let(:har) { File.join(__dir__, "fixtures/issue_and_wiki.har") }

  def leaks(*settings, **env)
    env = { "RAILS_ENV" => "production", "DATABASE_URL" => "sqlite3:#{scratch("db")}", **env.transform_keys(&:to_s) }
    rake("-r", "heapscope/rake", "heapscope:leaks", *settings, chdir: File.join(home, "redmine"), env:, timeout: 600)
  end

  def sql(query)
    script = "puts SQLite3::Database.new(ARGV[0]).execute(ARGV[1])"
    run_command(*Subprocess::RUBY, "-rsqlite3", "-e", script, scratch("db"), query).check!.stdout.chomp
  end

  # Seeds the database.
  before(:context) { run_command(*Subprocess::RUBY, "bench/redmine/drive.rb", timeout: 600).check! }

  before do
    FileUtils.cp(File.join(home, "redmine.sqlite3"), scratch("db"))
    sql("update users set must_change_passwd = 0")
  end

  it "is quiet when clean, and has made each cycle's writes" do
    notes = "select count(distinct journalized_id) from journals where notes = 'Still burning.'"
    result = nil

    expect { result = leaks("HAR=#{har}") }.to change { sql(notes).to_i }.by(10)
    expect(result).to exit_with(0).and have_attributes(stdout: /^No leak found in 8 cycles/, stderr: /writes are real/)
    expect(sql("select text from wiki_contents")).to include("Keep them cool.")
  end

  it "names the planted leak, and none of the recording" do
    result = leaks("HAR=#{har}", "OUTPUT=#{scratch("report.json")}", LEAK: "1")

    expect(result).to exit_with(1)
    expect(result.stdout).to include("1 leak found", "Ops::RequestAudit.@by_request", "request_audit.rb:")
    expect("#{result}#{File.binread(scratch("report.json")).force_encoding("UTF-8")}")
      .not_to match(%r{Printer|burning|localhost|projects/demo|issues/2\d\d})
  end

  it "is inconclusive when the password has changed" do
    sql("update users set salt = 'other'")

    expect(leaks("HAR=#{har}")).to exit_with(3)
      .and have_attributes(stdout: /entry 6 \(POST AccountController#login\) answered 200/)
  end

  it "is inconclusive about a page that needs a login, until HEADERS gives one" do
    basic = "Authorization: Basic #{["admin:admin"].pack("m0")}"

    expect(leaks("PATHS=/my/page", "CYCLES=8")).to exit_with(3).and have_attributes(stdout: /answered 302/)
    expect(leaks("PATHS=/my/account.json", "CYCLES=8", HEADERS: basic)).to exit_with(0)
  end
end
