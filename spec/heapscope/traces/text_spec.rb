# frozen_string_literal: true

RSpec.describe HeapScope::Traces, "#to_text" do
  include TraceBuilders

  let(:page) do
    lines = [["erb.rb:1", "index.erb:3", "String", 3], ["erb.rb:1", "index.erb:3", "Array", 1]]
    small = [span_of("one", 4), span_of("two", 6, children: [span_of("three", 1)])]
    view = span_of("view", 750, time: 60, lines:, children: [span_of("SQL Post Load", 250, calls: 25)])
    endpoint_of(span_of("posts", 1000, time: 80, children: [view, *small]), requests: 3, gc_ms: 2)
  end
  let(:text) { traces_of(page, endpoint_of(span_of("ping", 1000))).to_s }

  it "gives the answer, and then the endpoints in order" do
    expect(text).to start_with "posts makes 75% of all allocations: 1,000 objects a request.\n- Allocations need no"
    expect(text).to match(/^posts +75% +3 +1,000\? +1,000 +1,000 +80 +80 +2\nping +25% /)
  end

  it "draws each span's share, with an N+1 as one line, small spans summed, and GC time last" do
    expect(text).to match(/ █{10}░{5} +750 +500 +60 +view\n +█{5} +250 +250 +1 +SQL Post Load  ×25\n/)
    expect(text).to match(/ 10 +2 +\(3 smaller spans\)\n +2  GC/)
  end

  it "puts the app's lines before the library's" do
    expect(text).to match(/500 +50%  index.erb:3  String 75%, Array 25%\n\n.*\n.*erb.rb:1 .*\n +from index.erb:3$/)
  end

  it "sums many small lines by file" do
    lines = (1..20).map { |line| ["#{line <= 15 ? "a" : "b"}.rb:#{line}", nil, "String", 1] }
    expect(traces_of(endpoint_of(span_of("a", 200, lines:))).to_text)
      .to match(/120 +60%  \(12 smaller lines\)\n.*by file\n +150 +75%  a.rb\n +50 +25%  b.rb/)
  end

  it "says what the table leaves out, and details only the top endpoints" do
    text = traces_of(*Array.new(25) { |index| endpoint_of(span_of("e#{index}", 4)) }).to_text(top: 2)
    expect(text).to include "and 5 more endpoints, with 20% of allocations"
    expect(text.scan("(whole request)").size).to eq 2
  end

  it "shows one endpoint with its share of the whole" do
    text = traces_of(page, endpoint_of(span_of("ping", 1000))).to_text(endpoint: :ping)
    expect(text).to match(/^ping +25% /)
    expect(text).not_to include "posts"
  end

  it "shows times and the reason where nothing was counted" do
    text = traces_of(endpoint_of(span_of("a", 5, time: 7), traced: 0), notes: ["the hook is unsafe"]).to_text
    expect(text).to include("Note: the hook is unsafe").and match(/^a +- +1 +0 +- +- +- +7 +7 +0$/)
  end

  it "says when there is nothing" do
    expect(traces_of.to_text).to eq "No requests were recorded.\n"
  end

  it "keeps names as text" do
    name = "a\e[2J\nb"
    child = span_of(name, 20_000, time: 200, lines: [[name, "#{name}:1", name, 1]])
    text = traces_of(endpoint_of(span_of(name, 20_000, time: 200, children: [child])), notes: [name]).to_text
    expect(text).to include('a\e[2J\nb')
    expect(text).not_to match(/\e|^b/)
  end

  it "refuses bad arguments" do
    expect { traces_of(page).to_text(top: -1) }.to raise_error(ArgumentError, /top/)
    expect { traces_of(page).to_text(endpoint: "nope") }.to raise_error(ArgumentError, /endpoint.*"nope"/)
  end
end
