# frozen_string_literal: true

require "rack"

RSpec.describe "The HTML reports" do
  include TraceBuilders

  it "name an endpoint's spans and lines in the words of the text" do
    lines = (1..10).map { |number| ["gem/lib.rb:7", "app/a.rb:#{number}", "String", number * 100] }
    root = span_of("page", 5502, time: 900, lines:, children: [span_of("one", 1), span_of("two", 1)])
    traces = traces_of(endpoint_of(root, gc_ms: 3), endpoint_of(span_of("untraced", 0), traced: 0))
    page = Dir.mktmpdir { File.read(traces.save_html("#{_1}/page.html")) }

    expect([traces.to_text, page]).to all(
      include("2 requests from 2023-11-14 22:13:20 to 22:14:20 UTC.", "(whole request)", "(2 smaller spans)",
              "GC, within the times above (p95 3 ms, max 3 ms)", "(no request was traced)", "2 smaller lines",
              "Your lines, with the library code that they call (estimated from samples)")
    )
  end

  it "stay under 3 MB for 2 million objects with many long names, and fold the rest into other" do
    size, other = ruby_json(<<~RUBY)
      require "tmpdir"
      word = -> { Array.new(60) { ("a".."z").to_a.sample }.join }
      ALL = Array.new(10_000) do
        type = Object.const_set("Class\#{word.call}", Class.new)
        type.new.tap { _1.instance_variable_set("@\#{word.call}", Array.new(200) { Object.new }) }
      end
      html = Dir.mktmpdir { File.read(HeapScope::Heap.capture.save_html("\#{_1}/heap.html")) }
      puts JSON.generate([html.bytesize, html.include?('"other"')])
    RUBY

    expect([size, other]).to match([be < 3_000_000, true])
  end

  describe HeapScope::Traces::Dashboard, :frameworks do
    def get(query = "") = Rack::MockRequest.new(Rack::Lint.new(described_class)).get("/#{query}")

    it "serves the page that save_html writes, for all that is in trace_dir" do
      Dir.mktmpdir do |dir|
        %w[first second].each { run_ruby("HeapScope.config.trace_dir = ARGV[0]; HeapScope.trace(ARGV[1]) {}", dir, _1) }
        HeapScope.config.trace_dir = dir

        expect(get).to have_attributes(status: 200, content_type: /html/, body: include(">first<", ">second<"))
        expect(get.body).to eq(File.read(HeapScope::Traces.load(dir).save_html("#{dir}/page.html")))
      end
    end

    it "says when it can show only the process that answered" do
      expect(get.body).to include("only the process that answered")
    end

    it "refuses a range that is no number of hours" do
      expect(get("?hours=%3Cb%3E")).to have_attributes(status: 400, body: /\Ahours must be/)
    end
  end
end
