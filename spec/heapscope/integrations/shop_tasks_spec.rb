# frozen_string_literal: true

RSpec.describe "the rake tasks in a Rails app", :native_gems do
  let(:shop) { File.join(Subprocess::ROOT, "examples/shop") }

  # The shop, with more lines for its config/application.rb.
  def configured_shop(config, *arguments, **options)
    Dir.mktmpdir("heapscope-shop") do |dir|
      rakefile = File.join(dir, "Rakefile")
      File.write(rakefile, "load #{File.join(shop, "Rakefile").inspect}\nRails.application.configure { #{config} }\n")
      rake("-f", rakefile, *arguments, chdir: shop, **options)
    end
  end

  it "is quiet about the healthy page" do
    result = rake("heapscope:leaks", "PATHS=/posts", "REPEAT=10", "WITHIN=100", chdir: shop)

    expect(result).to exit_with(0)
    expect(result.stdout).to include("No leak found")
    expect(result.stdout).not_to include("Limits")
  end

  # With a threshold, Rails' code is compiled bit by bit while the cycles run. The default is 30 calls, which the
  # example above has in the matrix.
  { 1 => [:release], 30 => [:release], 200 => [] }.each do |calls, tags|
    it "is quiet about it while YJIT compiles each method at call #{calls}", :yjit, *tags do
      yjit = { "RUBYOPT" => "--yjit --yjit-call-threshold=#{calls}" }
      result = configured_shop(<<~RUBY, "heapscope:leaks", "PATHS=/posts", "WITHIN=100", env: yjit)
        at_exit { warn "YJIT wrote \#{RubyVM::YJIT.runtime_stats.fetch(:inline_code_size)} bytes" }
      RUBY

      expect(result).to exit_with(0).and have_attributes(stdout: include("No leak found"))
      expect(result.stderr[/YJIT wrote (\d+)/, 1].to_i).to be > 100_000
    end
  end

  it "names the holder and the line behind the leaking one" do
    line = File.readlines(File.join(shop, "app/models/recommendations.rb")).index { |text| text.include?("||=") } + 1

    result = rake("heapscope:leaks", "PATHS=/posts,/posts/1", "WITHIN=5", chdir: shop)

    expect(result).to exit_with(1)
    expect(result.stdout).to include("1 leak found", "Recommendations.@by_visitor", "recommendations.rb:#{line}")
  end

  ['"shop.example"', '".shop.example"', '/.*\.shop\.example/'].each do |rule|
    it "gets past force_ssl, and host authorization for #{rule}" do
      result = configured_shop("config.force_ssl = true; config.hosts = [#{rule}]", "heapscope:traces", "PATHS=/posts")

      expect(result).to exit_with(0)
      expect(result.to_s).not_to include("answered")
    end
  end

  it "boots and sends requests as a server does, with eager loading on and an input to read" do
    result = configured_shop(<<~RUBY, "heapscope:traces", "PATHS=/posts", "CYCLES=1", "WARMUP=0")
      config.after_initialize do
        PostsController.before_action { warn [Rails.configuration.eager_load, request.env["rack.input"]&.read].inspect }
        PostsController.try(:allow_browser, versions: :modern)
      end
    RUBY

    expect(result).to exit_with(0).and have_attributes(stderr: include('[true, ""]'))
  end

  it "says that code reloading is on, and why a page failed" do
    result = configured_shop("config.cache_classes = false", "heapscope:leaks", "PATHS=/posts/0", "CYCLES=4")

    expect(result.stdout).to include("Code reloading is on", "GET /posts/0 answered 404 (ActiveRecord::RecordNotFound)")
  end

  it "takes settings from config.heapscope, early or late, and names the nearest to an unknown one" do
    result = configured_shop(<<~RUBY, "heapscope:leaks", "PATHS=/posts/1", "CYCLES=8")
      config.heapscope.ignore_paterns = []
      config.before_eager_load { config.heapscope.ignore_patterns = [/@by_visitor/] }
    RUBY

    expect(result).to exit_with(0)
    expect(result.stdout).to match(/Set aside +Recommendations.@by_visitor/)
    expect(result.stderr.scan("Did you mean ignore_patterns?").size).to eq(1)
  end
end
