# frozen_string_literal: true

RSpec.describe "traces on Redmine" do
  let(:redmine) { File.join(ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }, "redmine") }
  let(:gantt) { "/projects/demo/issues/gantt" }

  # `traced` sends one request, and gives the number of objects that GC.stat saw meanwhile.
  def on_redmine(source, *arguments)
    ruby_json(<<~RUBY, *arguments, timeout: 600)
      require "./bench/redmine/drive"
      Drive.warm
      HeapScope.config.trace_rate = 1.0
      HeapScope::Traces.send(:watch_rails)
      def traced(path, name)
        app = HeapScope::Traces::Middleware.new(Rails.application, name: ->(_env) { name })
        env = Rack::MockRequest.env_for(path, "HTTP_HOST" => "localhost")
        before = GC.stat(:total_allocated_objects)
        body = app.call(env).last
        (GC.stat(:total_allocated_objects) - before).tap { body.close }
      end
      Drive::PATHS.each { traced(_1, "warm-up") }
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  # Seeds the database.
  before(:context) { run_command(*Subprocess::RUBY, "bench/redmine/drive.rb", timeout: 600).check! }

  # GC.stat also has the few objects that name each span, and Ruby's inline caches.
  it "counts each page within 1% of GC.stat" do
    pages = on_redmine("Drive::PATHS.map { [_1, traced(_1, _1), HeapScope.traces[_1].allocations[:mean]] }")

    expect(pages.size).to eq(8)
    pages.each { |path, stat, count| expect(count).to be_within(1).percent_of(stat), "#{path}: #{count} of #{stat}" }
  end

  it "agrees with memory_profiler on the five largest lines" do
    profiler = Gem::Specification.find_all_by_name("memory_profiler").first or skip "memory_profiler is not installed"
    requests = 20
    result = on_redmine(<<~RUBY, gantt, *profiler.full_require_paths)
      $LOAD_PATH.concat(ARGV.drop(1))
      require "memory_profiler"
      #{requests}.times { traced(ARGV[0], "page") }
      exact = MemoryProfiler.report(top: 5) { Drive.get(ARGV[0]) }.allocated_objects_by_location
      { exact:, sites: HeapScope.traces["page"].sites }
    RUBY

    expect(result[:exact].size).to eq(5)
    result[:exact].each do |line|
      site = result[:sites].find { |row| line[:data].end_with?(row[:site].delete_prefix("ruby")) }
      # Four standard errors, for samples that each stand for at most 1,000 objects.
      error = 4 * Math.sqrt(line[:count] * 1000.0 / requests)
      expect(site).to include(allocations: be_within(error).of(line[:count])), "#{line} against #{site.inspect}"
    end
  end

  it "shows where the Gantt page's objects come from" do
    result = rake("-r", "heapscope/rake", "heapscope:traces", "PATHS=#{gantt}",
                  chdir: redmine, env: { "RAILS_ENV" => "production" }, timeout: 600)

    expect(result).to exit_with(0)
    expect(result.stdout).to include("GanttsController#show", "gantts/show.html.erb", "lib/redmine/helpers/gantt.rb:")
  end
end
