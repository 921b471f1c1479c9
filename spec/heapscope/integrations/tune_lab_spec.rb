# frozen_string_literal: true

RSpec.describe "The trials of heapscope tune", :glibc do
  include Tuning
  include_context "with the command line"

  before do
    %w[net/http time cgi/escape].each { require _1 }
    ENV.update("LOG" => File.expand_path("log"), "MALLOC_ARENA_MAX" => nil, "LD_PRELOAD" => nil)
  end

  # Its survey is as short as can be, but it has all the time that it needs.
  def lab(words = Tuning::SERVER, **settings)
    stub_const("#{tune}::Lab::TRIAL_SHARE", 0)
    kind = settings.key?(:HAR) ? tune::Visits : tune::PathList
    work = kind.new(HeapScope::Tasks::Settings.new(settings.transform_keys(&:name)))
    console = double(progress: nil, notice: nil)
    tune::Lab.new(words, work, Dir.pwd, console, 600).tap { _1.prepare(nil) }
  end

  def recipe(**env) = tune::AS_IT_IS.with(tune::Remedy.new(name: "it", group: :it, env: env.transform_keys(&:name)))
  def remedy(lab, name) = lab.survey.remedies.tried.find { _1.name.match?(name) }

  it "measures the whole family under a recipe, sends each trial the same requests, and leaves no process" do
    lab = lab(PATHS: "/a/{n},/b/{1..1000}", HEADERS: "X-Key: 1", HOST: "shop.test")
    (plain, sent), (tuned, sent_again) = [tune::AS_IT_IS, recipe(MALLOC_ARENA_MAX: "2")].map do |recipe|
      File.write("log", "")
      [lab.run(recipe), logged("request")]
    end

    expect(plain.pss_bytes - tuned.pss_bytes).to be_within(5e6).of(40 << 20)
    expect(plain).to have_attributes(requests: sent.size, gc_ms: be >= 0, p99_ms: be_positive, rise: be < 0.1)
    expect(sent).to match_array(sent_again).and all(include("X-Key: 1", "Host: shop.test", "X-Forwarded-Proto: https"))
    expect(sent.uniq.size).to be > sent.size / 2
    expect([lab.survey.workers, lab.survey.connections, lab.fault(tuned), survivors]).to eq([2, 6, nil, []])
  end

  it "tells a failed or wrong response from one that always varies" do
    lab = lab(PATHS: "/same,/token").tap { _1.run(tune::AS_IT_IS) }

    expect(lab.fault(lab.run(recipe(FAULT: "body")))).to eq("path 1 (/same) was answered with another body")
    expect(lab.fault(lab.run(recipe(FAULT: "size")))).to match(/\Apath 2 .* was answered with 1\d\d B, and not/)
    expect { lab.run(recipe(FAULT: "status")) }.to raise_error("path 1 (/same) was answered with 500")
    expect { lab.run(recipe(FAULT: "crash")) }.to raise_error("path 1 (/same) got no answer (EOFError)")
    expect(survivors).to be_empty
  end

  it "ends when the unchanged server stops giving a page, as when a login expires" do
    lab = lab(PATHS: "/,/private", HEADERS: "Cookie: user=1")
    ENV["FAULT"] = "logout"

    expect { lab.run(tune::AS_IT_IS) }.to raise_error(tune::Lab::Broken, /path 2 .* 302, and no longer gives its page/)
  end

  it "puts out an allocator that the server's command does not let load" do
    lab = lab(["env", "-u", "LD_PRELOAD", *Tuning::SERVER], PATHS: "/")

    expect { lab.run(tune::AS_IT_IS.with(remedy(lab, /\Ajemalloc\z/))) }.to raise_error(/did not load libjemalloc/)
  end

  it "offers only the settings of an allocator that is in use, and GC limits below those in force" do
    ENV.update("LD_PRELOAD" => "libjemalloc.so.2",
               "RUBY_GC_MALLOC_LIMIT" => "8388608", "RUBY_GC_MALLOC_LIMIT_MAX" => "8388608")
    remedies = lab(PATHS: "/").survey.remedies
    mimalloc = tune::AS_IT_IS.with(remedies.tried.find { _1.name == "mimalloc" })

    expect(remedies.tried.map(&:name).grep(/jemalloc|ARENA/)).to eq(["jemalloc that returns memory sooner"])
    expect(remedies.tried.map(&:env)).to include(include("RUBY_GC_MALLOC_LIMIT_MAX" => (4 << 20).to_s))
    expect(mimalloc.environment).to match("LD_PRELOAD" => /\Alibmimalloc.so.\d\z/)
    expect(mimalloc.dockerfile).to match([/\ARUN apt-get .* libmimalloc[\d.]+\z/, /\AENV LD_PRELOAD="libmimalloc/])
  end

  it "replays a recording with its body, on one connection if it writes" do
    request = { method: "POST", url: "http://a.test/posts", postData: { mimeType: "text/plain", text: "Hi" } }
    File.write("visit.har", JSON.generate(log: { entries: [{ request:, response: { status: 200 } }] }))

    expect(lab(HAR: "visit.har").survey.connections).to eq(1)
    expect(logged("request").uniq.map(&:undump)).to match([%r{\APOST /posts .*Content-Type: text/plain.*\r\n\r\nHi\z}m])
  end

  it "puts out a trial whose replay differs from the recording, and warms with no path that may name a user" do
    headers = [{ name: "Cookie", value: "user=1" }]
    entries = %w[/private /users/alice].map do |path|
      { request: { method: "GET", url: "http://a.test#{path}", headers: }, response: { status: 200 } }
    end
    File.write("visit.har", JSON.generate(log: { entries: }))

    expect { lab(HAR: "visit.har").run(recipe(FAULT: "logout")) }.to raise_error(/entry 1 .*302.*cookie in --headers/)
    expect(tune::Visits.new(HeapScope::Tasks::Settings.new("HAR" => "visit.har")).targets).to eq(["/private"])
  end

  it "puts only what cannot be a secret into the code that warms" do
    work = double(origin: "https://localhost",
                  targets: ["/posts/{1..9}?key=s3cret&page=2", "/reset/a8f3k2", '/"+x+"', "/a/{n}"])
    app = []
    stub_const("Rack::MockRequest", Class.new { define_singleton_method(:new) { |_| app } })
    stub_const("Rails", double(application: nil))
    app.define_singleton_method(:get) { |url, _| push(url) }
    eval(tune::Warming.new(work, 4).code) # rubocop:disable Security/Eval

    expect(app).to match([%r{\Ahttps://localhost/posts/[1-9]\?page=2\z}, "https://localhost/a/1", /page=2/, /a.2\z/])
  end

  it "preloads and warms a Rails app under Puma, with lines that do the same in puma.rb", :native_gems do
    config = %(bind "tcp://127.0.0.1:\#{ENV["PORT"]}"\nworkers 2\nthreads 1, 1\npreload_app! false\n)
    File.write("puma.rb", config)
    File.write("config.ru", <<~RUBY)
      require #{File.join(Subprocess::ROOT, "examples/shop/config/application").dump}
      Rails.application.initialize!
      served = []
      Rails.application.routes.draw { get "/pid", to: ->(_) { (served << $$) && [200, {}, ["ok"]] } }
      run ->(env) { Rails.application.call(env).tap { File.write(ENV["LOG"], "served \#{served.uniq.size}\n") } }
    RUBY
    lab = lab([*Subprocess::RUBY, "-S", "puma", "-e", "production", "-C", "puma.rb"], PATHS: "/pid")
    warmed = tune::AS_IT_IS.with(remedy(lab, /\Apreload_app! and \d+ requests/))
    processes_seen = lambda do |recipe|
      lab.run(recipe)
      logged("served")
    end

    expect([logged("served"), processes_seen.call(warmed)]).to eq([["1"], ["2"]])
    File.write("puma.rb", config + warmed.code)
    expect(processes_seen.call(tune::AS_IT_IS)).to eq(["2"])
  end
end
