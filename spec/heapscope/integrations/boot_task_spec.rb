# frozen_string_literal: true

require "fileutils"

RSpec.describe "rake heapscope:boot", :frameworks do
  def write(dir, files)
    files.each do |name, text|
      FileUtils.mkdir_p(File.dirname(path = File.join(dir, name)))
      File.write(path, text)
    end
  end

  # The result, and the rows of its JSON by name.
  def boot(dir, *settings)
    Dir.mktmpdir("heapscope-boot") do |folder|
      result = rake("heapscope:boot", "OUTPUT=#{output = File.join(folder, "boot.json")}", *settings, chdir: dir)
      rows = File.file?(output) ? JSON.parse(File.read(output), symbolize_names: true)[:gems] : []
      [result, rows.to_h { [_1[:name], _1] }]
    end
  end

  def megabytes(count) = be_within(0.5 * (1 << 20)).of(count << 20)

  context "with a Gemfile" do
    gems = {
      "heavy" => { "heavy.rb" => 'require "helper"; require "common"; HEAVY = "h" * (8 << 20)',
                   "heavy/extra.rb" => 'EXTRA = "e" * (4 << 20)' },
      "helper" => { "helper.rb" => 'HELPER = "h" * (3 << 20); require "weakref"' },
      "common" => { "common.rb" => 'COMMON = "c" * (2 << 20)' },
      "messy" => { "messy.rb" => '40.times { "m" * (1 << 20) }; 200_000.times { Object.new }; require "common"
                                  class Messy; attr_reader :level; end; MESSY = Messy.new' },
      "native" => { "native.rb" => 'require_relative "boot_native"' },
      "evaled" => { "evaled.rb" => 'module Evaled; module_eval "def self.call = 1"; end' },
      "lazy" => { "lazy.rb" => 'autoload :Later, "lazy/later"', "lazy/later.rb" => "Later = 1" }
    }

    before(:context) do
      @dir = Dir.mktmpdir("heapscope-boot")
      gems.each do |name, files|
        spec = %(Gem::Specification.new("#{name}", "1") { _1.summary = "-"; _1.authors = ["-"] })
        write("#{@dir}/#{name}", "#{name}.gemspec" => spec, **files.transform_keys { "lib/#{_1}" })
      end
      FileUtils.cp(LeakyExtension.build(File.join(__dir__, "fixtures/boot_native.c")), "#{@dir}/native/lib")
      lines = gems.keys.map { %(gem "#{_1}", path: "#{_1}", require: #{!%w[helper common].include?(_1)}\n) }
      write(@dir, "Gemfile" => %(gem "rake", require: false\ngem "rack"\n#{lines.join}),
                  "Rakefile" => 'require "bundler/setup"; Bundler.require; require "heapscope/rake"',
                  "config.ru" => <<~RUBY)
                    Bundler.require
                    require "heavy/extra"
                    pages = { "/c" => -> { "".shouted }, "/other" => -> { [MESSY.level, Evaled.call, Later] } }
                    run ->(env) { Thread.new(&pages.fetch(env["PATH_INFO"])).join && [200, {}, []] }
                  RUBY
      @result, @gems = boot(@dir, "PATHS=/c")
    end

    after(:context) { FileUtils.rm_rf(@dir) }

    it "gives a gem all of its files and what only it requires, though rake had loaded them already" do
      expect(@result).to exit_with(0).and have_attributes(stdout: /^ +15 MB .* heavy +Gemfile, app$/)
      expect(@gems["heavy"]).to include(bytes: megabytes(8 + 4 + 3), required_by: %w[Gemfile app])
      expect(@gems["heavy"][:goes_with].map { _1[:name] } & %w[helper common weakref]).to eq(%w[helper weakref])
      expect(@gems["common"]).to include(bytes: megabytes(2), required_by: %w[heavy messy], standard: false)
      expect(@gems["weakref"]).to include(required_by: ["helper"], standard: true)
    end

    it "charges a gem neither for its garbage nor for the heap that this grew" do
      expect(@gems["messy"]).to include(bytes: megabytes(0))
    end

    it "counts what an extension takes from malloc, and its file" do
      expect(@gems["native"]).to include(bytes: megabytes(6), native_bytes: megabytes(6), ruby_bytes: megabytes(0),
                                         files: [include(name: "boot_native.so")])
    end

    it "sees a method that C code added to String run on another thread, and lists the gems that did not run" do
      expect(@gems.slice(*gems.keys).select { _2[:ran] }.keys).to eq(["native"])
      idle = @result.stdout[%r{^No code of these ran in GET /c:.*^Other pages, jobs or the boot may still need}m]
      expect(idle.scan(/(\S+) +required by/).flatten).to contain_exactly("heavy", "messy", "evaled", "lazy")
    end

    it "sees an attribute reader, evaluated code and an autoload run, and does not trust a failed request" do
      result, rows = boot(@dir, "PATHS=/other,/missing")

      expect(rows.slice(*gems.keys).select { _2[:ran] }.keys).to contain_exactly("messy", "evaled", "lazy")
      expect(result).to exit_with(3).and have_attributes(stderr: include("the page itself was not tested"))
    end
  end

  context "with a config.ru alone" do
    include_context "with recordings"

    def boot_of(rackup, *settings)
      write(scratch("app"), "Rakefile" => 'require "heapscope/rake"', **{ "config.ru" => rackup }.compact)
      boot(scratch("app"), *settings).first
    end

    it "replays a HAR file once, with the headers" do
      result = run(:boot, har(entry("GET /a"), entry("POST /b", form: "x=1")), "HEADERS=X-Key: secret")

      expect(result).to exit_with(0).and have_attributes(stdout: include("2 requests from visit.har"))
      expect(received("HTTP_X_KEY")).to eq(%w[secret secret])
    end

    {
      "raise 'no database'" => /config.ru raised RuntimeError at config.ru:1: no database/,
      "exit" => /config.ru exited before it gave an app/,
      "Process.kill(:KILL, Process.pid)" => /the app was killed by SIGKILL before it could be measured/,
      nil => /it needs a Rails app or a config.ru/
    }.each do |rackup, complaint|
      it "says why it cannot measure #{rackup || "nothing"}" do
        expect(boot_of(rackup)).to exit_with(2).and have_attributes(stderr: complaint, stdout: "")
      end
    end

    it "refuses work that is not requests" do
      expect(boot_of("", "TASK=import")).to exit_with(2).and have_attributes(stderr: /PATHS or HAR, and no TASK/)
    end
  end

  it "measures a Rails app that has no Gemfile, without requests", :native_gems do
    result, rows = boot(File.join(Subprocess::ROOT, "examples/shop"))

    expect(result).to exit_with(0).and have_attributes(stdout: include("give requests with PATHS="))
    expect(rows["activerecord"]).to include(required_by: start_with("app"), ran: nil)
    expect(rows["sqlite3"]).to include(required_by: ["activerecord"], file_bytes: be_positive)
  end
end
