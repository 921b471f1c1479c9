# frozen_string_literal: true

require_relative "rails_run"

module Matrix
  # Benchmarks with Debian 13's Redmine 6, which has Rails 7.2, on a Ruby from conda-forge under YJIT.
  class RedmineBench < RailsRun
    PACKAGES = %w[actionpack-xml-parser commonmarker html-pipeline marcel mini-magick net-ldap rails rails-propshaft
                  rbpdf roadie-rails rotp rouge rqrcode sanitize stackprof task-list zip].map { "ruby-#{_1}" }.freeze
    BUILDS = { "ruby-commonmarker" => %w[ext/commonmarker], "ruby-stackprof" => %w[ext/stackprof],
               "ruby-websocket-driver" => %w[ext/websocket-driver] }.freeze
    # Its Gemfile is for Debian's own Ruby and versions, and has tools that production does not need.
    NOT_KEPT = /^ruby .*?\n|^group :(?:development|test).*?^end\n|, ['"]~> [\d.]+['"]/m

    def initialize(minor, suites)
      super(minor)
      @suites = suites
    end

    def name = "#{super}, Redmine 6"

    def run
      env = prepare.merge("REDMINE_HOME" => home)
      unpack unless File.directory?(app)
      Matrix.step("setting up Redmine", env, "bench/redmine/setup")
      Matrix.step("the benchmarks", env, ruby, "bench/run.rb", *@suites)
    end

    private

    def home = Matrix.cache("redmine6/#{version}")
    def app = File.join(home, "redmine")
    def gem_folder = GemFolder.new(ruby, File.join(home, "gems"), packages: PACKAGES, builds: BUILDS)

    def unpack
      Dir.mktmpdir("partial", home) do |work|
        files = File.join(Archive.new("trixie", work).binaries(%w[redmine]).fetch("redmine"), "usr/share/redmine")
        File.join(files, "Gemfile").then { File.write(_1, File.read(_1).gsub(NOT_KEPT, "")) }
        File.rename(files, app)
      end
    end
  end
end
