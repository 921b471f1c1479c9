# frozen_string_literal: true

RSpec.describe "rake heapscope:traces", :native_gems do
  let(:shop) { File.join(Subprocess::ROOT, "examples/shop") }
  let(:dir) { Dir.mktmpdir("heapscope-traces") }
  let(:output) { File.join(dir, "traces.json") }

  after { FileUtils.rm_rf(dir) }

  def requests = HeapScope::Traces.load(output).endpoints.to_h { [_1.name, [_1.requests, _1.traced_requests]] }

  it "traces a Rails app that has the setting off, and leaves out the warm-up" do
    result = rake("heapscope:traces", "PATHS=/posts,/posts/1,/posts/2", "CYCLES=3", "OUTPUT=#{output}", chdir: shop)

    expect(result).to exit_with(0).and have_attributes(stdout: include("PostsController#index", "SQL Post Load"))
    expect(requests).to eq("PostsController#index" => [3, 3], "PostsController#show" => [6, 6])
  end

  it "counts once in an app that traces already, and writes nothing to its trace_dir" do
    File.write(File.join(dir, "Rakefile"), 'require "heapscope/rake"')
    File.write(File.join(dir, "config.ru"), <<~RUBY)
      HeapScope.config.trace_dir = "live"
      use HeapScope::Traces::Middleware, name: ->(_env) { "mine" }
      run ->(_env) { [200, {}, []] }
    RUBY

    expect(rake("heapscope:traces", "PATHS=/", "OUTPUT=#{output}", chdir: dir)).to exit_with(0)
    expect(requests).to eq("mine" => [5, 5])
    expect(rake("heapscope:leaks", "PATHS=/", "CYCLES=8", chdir: dir)).to exit_with(0)
    expect(Dir[File.join(dir, "live/*")]).to be_empty
  end

  it "does not blame the app's binstub for what a library allocates", :hook do
    FileUtils.mkdir(File.join(dir, "bin"))
    File.write(File.join(dir, "bin/rake"), "require 'rake'\nRake.application.run")
    File.write(File.join(dir, "Rakefile"), 'require "heapscope/rake"')
    File.write(File.join(dir, "config.ru"), "run Rack::Files.new(Dir.pwd)")
    result = run_command(*Subprocess::RUBY, "bin/rake", "heapscope:traces", "PATHS=/Rakefile", chdir: dir)

    expect(result).to exit_with(0)
    expect(result.stdout).to include("rack/files.rb:").and(satisfy { !_1.include?("bin/rake") })
  end

  it "is inconclusive about a page that fails" do
    expect(rake("heapscope:traces", "PATHS=/nope", chdir: shop)).to exit_with(3).and have_attributes(stderr: /404/)
  end

  it "asks for PATHS" do
    expect(rake("heapscope:traces", chdir: shop)).to exit_with(2).and have_attributes(stderr: /PATHS=/)
  end
end
