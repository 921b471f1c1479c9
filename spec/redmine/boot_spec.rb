# frozen_string_literal: true

# Run by `rake redmine`. bench/suites/boot.rb checks the figures.
RSpec.describe "rake heapscope:boot on Redmine" do
  include ValueBuilders

  let(:redmine) do
    home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
    { chdir: File.join(home, "redmine"), env: { "RAILS_ENV" => "production" }, timeout: 600 }
  end

  # The gems with a line that Ruby's Coverage saw run.
  def covered(paths) = ruby_json(<<~RUBY, *paths, **redmine)
    require "coverage"
    Coverage.start(lines: true)
    require "./config/environment"
    Coverage.result(stop: false, clear: true)
    ARGV.each { Rack::MockRequest.new(Rails.application).get(_1) }
    files = Coverage.result.select { |_, file| file[:lines].any? { _1&.positive? } }.keys
    puts JSON.generate(Gem.loaded_specs.select { |_, gem| files.any? { _1.start_with?("\#{gem.full_gem_path}/") } }.keys)
  RUBY

  it "says who required each gem, and calls none idle that Coverage saw run" do
    paths = %w[/ /projects /login]
    rake("-r", "heapscope/rake", "heapscope:boot", "PATHS=#{paths.join(",")}", "OUTPUT=#{scratch("boot.json")}",
         **redmine).check!
    gems = JSON.parse(File.read(scratch("boot.json")))["gems"].to_h { [_1["name"], _1] }
    idle = gems.reject { _2["ran"] }.keys

    expect(gems["rqrcode"]).to include("required_by" => ["Gemfile"],
                                       "goes_with" => include(include("name" => "chunky_png")))
    expect(idle).to include("rouge", "rbpdf", "net-ldap")
    expect(covered(paths)).to include("activerecord", "i18n").and(satisfy { !_1.intersect?(idle) })
  end
end
