# frozen_string_literal: true

RSpec.describe "heapscope tune", :glibc do
  include Tuning
  include_context "with the command line"

  before { ENV.update("LOG" => File.expand_path("log"), "MALLOC_ARENA_MAX" => nil) }

  def tune_server(*flags) = cli("tune", "--within", "30", *flags, "--", *Tuning::SERVER)

  # Sends the signal once the first trial is over and the next has its workers.
  def signalled(signal)
    server = Servers::Server.new([*executable, "tune", "--paths", "/", "--within", "60", "--", *Tuning::SERVER],
                                 env: {}, dir: Dir.pwd, port: nil)
    server.await("a second trial") { server.output.include?("Trial 1:") && logged("pid").size >= 9 }
    Process.kill(signal, server.pid)
    Timeout.timeout(Servers::WAIT_LIMIT) { sleep 0.05 while File.exist?("/proc/#{server.pid}") || survivors.any? }
    server.output
  ensure
    server&.stop
  end

  it "finds the setting that shrinks a server, and confirms it", :release do
    result = cli_json("tune", "--paths", "/a,/token", "--within", "60", "--html", "tune.html", "--", *Tuning::SERVER)

    expect(result[:best]).to include(env: { MALLOC_ARENA_MAX: "2" }, dockerfile: ['ENV MALLOC_ARENA_MAX="2"'])
    expect(result[:baseline][:pss_bytes] - result[:best][:pss_bytes]).to be_within(5e6).of(40 << 20)
    expect(result).to include(ending: "confirmed", seconds: be < 60, trials: include(include(name: "jemalloc")))
    expect(Dir.children(".").grep_v(/json\z/)).to contain_exactly("log", "tune.html")
  end

  it "says what it has on Ctrl-C, and leaves no process" do
    expect(signalled("INT")).to include("Stopped before any setting could be told from the noise", "as it is")
  end

  it "leaves no process when it is killed" do
    expect(signalled("KILL")).not_to include("Stopped")
  end

  it "shows why a server does not start, and ends one that became a daemon" do
    ENV["FAULT"] = "boot"
    expect(tune_server("--paths", "/")).to have_attributes(status: 2, stderr: /no database.*exited with status 1/m)
    ENV["FAULT"] = "daemon"
    expect(tune_server("--paths", "/")).to be_refused(/must stay in the foreground/)
    expect(survivors).to be_empty
  end

  it "refuses paths that fail or give no page, without their values" do
    expect(tune_server("--paths", "/,/broken/s3cret"))
      .to be_refused(%r{with nothing changed, path 2 \(/broken/\*\) was answered with 500})
    expect(tune_server("--paths", "/private")).to be_refused(/no path gave a page.*302.*give --headers or --har/)
  end

  it "refuses bad input before it starts anything" do
    { [] => /either --paths/, %w[--paths / --har a.har] => /either --paths/, %w[--paths a] => /each of --paths must/,
      %w[--har none.har] => /none.har/, %w[--paths / --host a/b] => /--host must be like/,
      %w[--paths / --headers x] => /each line of --headers/, %w[--paths /{9..1}] => /1 of --paths has a range/,
      %w[--paths / -o .] => /cannot write/ }.each { expect(tune_server(*_1)).to be_refused(_2) }
    expect(cli("tune", "--paths", "/", "--", "no-such-server")).to be_refused(/cannot run no-such-server/)
    expect(File).not_to exist("log")
  end
end
