# frozen_string_literal: true

RSpec.describe "the rake tasks with RELOAD=1" do
  around do |example|
    Dir.mktmpdir("heapscope-reload") do |dir|
      @dir = dir
      example.run
    end
  end

  def write(name, text)
    FileUtils.mkdir_p(File.dirname(path = File.join(@dir, name)))
    File.write(path, text)
  end

  describe "in a Rails app", :native_gems do
    let(:shop) { File.join(Subprocess::ROOT, "examples/shop") }
    let(:fixtures) { File.join(__dir__, "fixtures/reloading") }

    # A reload closes SQLite's connection, which would end a database in memory.
    def reloading_shop(*arguments)
      rake("-f", File.join(fixtures, "shop.rake"), "heapscope:leaks", "RELOAD=1", *arguments,
           chdir: shop, env: { "DATABASE_URL" => "sqlite3:#{@dir}/shop.db" })
    end

    def line(text) = "pins.rb:#{File.readlines(File.join(fixtures, "pins.rb")).index { _1.include?(text) } + 1}"

    it "is healthy when the reloads free the code, and does not advise turning them off" do
      result = reloading_shop("PATHS=/posts")

      expect(result).to exit_with(0)
      expect(result.stdout).to include("Reload the code, then GET /posts", "No leak found", "10 reloads left")
      expect(result.stdout).not_to include("Code reloading is on")
    end

    it "names each pin once, with its variable and its line, in every format" do
      result = reloading_shop("PINS=1", "OUTPUT=#{@dir}/report.json")
      report = HeapScope::Report.load("#{@dir}/report.json")

      expect(result).to exit_with(1)
      expect(report.holders.map { |holder| [holder.path, File.basename(holder[:entry_site])] }).to contain_exactly(
        ["MODELS", line("MODELS = ")], ["$visitors", line("Visitor.new")],
        [/\AActiveSupport::Notifications.*subscribers/, line("subscribe")]
      )
      expect(result.stdout).to include(report.to_text)
      report.save_html("#{@dir}/report.html")
      expect([report.to_text, report.to_markdown, File.read("#{@dir}/report.html")])
        .to all(include("9 old copies of Post", "10 reloads left", "1 old copy of AnnouncePostJob", line("FIRST_JOB")))
    end

    it "refuses an environment that does not reload" do
      result = rake("heapscope:leaks", "RELOAD=1", chdir: shop)

      expect(result).to exit_with(2)
      expect(result.stderr.lines).to match([/needs code reloading, which is off in the production environment/])
    end
  end

  describe "with a Zeitwerk loader", :frameworks do
    def run(task, *arguments) = rake("heapscope:#{task}", *arguments, chdir: @dir)

    before do
      write("app/plugin.rb", "class Plugin; end\n")
      write("work.rb", "KEPT << Plugin\nOTHERS << Plugin.new if ENV['MORE']\n")
      write("Rakefile", <<~RUBY)
        require "heapscope/rake"
        require "zeitwerk"
        KEPT, OTHERS, LINES = [], [], []
        LOADER = Zeitwerk::Loader.new.tap { _1.push_dir("app") }.tap(&:enable_reloading).tap(&:setup)
        task(:log) { 200.times { LINES << "\#{Plugin.name} ran" } }
      RUBY
    end

    it "accepts a pin that the baseline lists, and fails on a new one unless it is ignored" do
      expect(run(:baseline, "RELOAD=1", "FILE=work.rb").stdout).to include("9 old copies of Plugin", "1 known leak")
      expect(run(:check)).to exit_with(0)
      expect(run(:check, "MORE=1")).to exit_with(1).and have_attributes(stdout: /New leak +OTHERS/)
      expect(run(:check, "MORE=1", "IGNORE=OTHERS")).to exit_with(0)
    end

    it "still finds a leak that keeps no class" do
      result = run(:leaks, "RELOAD=1", "TASK=log")

      expect(result).to exit_with(1)
      expect(result.stdout).to include("1 leak found").and match(/^LINES .* HS004/)
    end

    it "sets aside a list that a library adds to at each reload, but not in a run without reloads" do
      write("connect.rb", <<~RUBY)
        module SQLite3; module ForkSafety; def self.track = (@databases ||= []) << Object.new; end; end
        SQLite3::ForkSafety.track
      RUBY

      expect(run(:leaks, "RELOAD=1", "FILE=connect.rb"))
        .to exit_with(0).and have_attributes(stdout: /Set aside +SQLite3::ForkSafety.@databases/)
      expect(run(:leaks, "FILE=connect.rb")).to exit_with(1).and have_attributes(stdout: /^SQLite3::ForkSafety.* HS004/)
    end

    it "is inconclusive after too few reloads" do
      result = run(:leaks, "RELOAD=1", "CYCLES=4", "WARMUP=0")

      expect(result).to exit_with(3).and have_attributes(stdout: /needs at least 5 reloads, and this run had 4/)
    end

    it "gives one line when the code cannot be loaded" do
      write("app/plugin.rb", "raise 'no'\n")

      expect(run(:leaks, "RELOAD=1")).to exit_with(2).and have_attributes(stderr: /\A.*loading the code raised.*\n\z/)
    end
  end

  { "RELOAD=1" => "needs a Rails app, or a Zeitwerk loader", "RELOAD=yes" => "must be 1 or 0" }.each do |setting, text|
    it "gives one line for #{setting} where nothing reloads" do
      write("Rakefile", "require 'heapscope/rake'\ntask :work\n")
      result = rake("heapscope:leaks", "TASK=work", setting, chdir: @dir)

      expect(result).to exit_with(2)
      expect(result.stderr.lines).to match([include(text)])
    end
  end
end
