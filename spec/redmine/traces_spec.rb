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
      HeapScope.const_get(:Tracing)::RailsSpans.install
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

  # A trace leaves out Ruby's method caches, and some pages make hundreds of them anew in every request.
  it "is within 1% of GC.stat over all pages, and on each page apart from Ruby's caches" do
    pages = on_redmine(<<~RUBY)
      require "objspace"
      def caches = ObjectSpace.count_imemo_objects.slice(:imemo_callcache, :imemo_callinfo, :imemo_constcache).values.sum
      GC.disable
      Drive::PATHS.map do |path|
        before = caches
        { path:, stat: traced(path, path), caches: caches - before, count: HeapScope.traces[path].allocations[:mean] }
      end
    RUBY

    expect(pages.sum { _1[:count] }).to be_within(1).percent_of(pages.sum { _1[:stat] })
    expect(pages).to all(satisfy { |page| (page[:stat] - page[:caches] - page[:count]).abs <= page[:stat] / 100 })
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
      # memory_profiler cannot see Ruby's internal objects, whose names here are in brackets.
      visible = site.fetch(:classes).sum { |name, count| name.start_with?("(") ? 0 : count }
      expect(visible).to be_within(error).of(line[:count]), "#{line} against #{visible}"
    end
  end

  it "shows where the Gantt page's objects come from" do
    result = rake("-r", "heapscope/rake", "heapscope:traces", "PATHS=#{gantt}",
                  chdir: redmine, env: { "RAILS_ENV" => "production" }, timeout: 600)

    expect(result).to exit_with(0)
    expect(result.stdout).to include("GanttsController#show", "gantts/show.html.erb", "lib/redmine/helpers/gantt.rb:")
  end
end
