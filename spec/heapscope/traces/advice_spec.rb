# frozen_string_literal: true

RSpec.describe "the advice on traces" do
  include TraceBuilders

  def advice(*endpoints) = traces_of(*endpoints).to_h[:advice].group_by { _1[:kind].to_sym }
  def texts(kind, *endpoints) = advice(*endpoints).fetch(kind, []).map { |piece| piece[:text] }

  it "ranks endpoints by all that their requests allocate, traced or not" do
    endpoints = [endpoint_of(span_of("rare", 1000)), endpoint_of(span_of("busy", 30), requests: 100, traced: 2)]
    expect(traces_of(*endpoints).endpoints.map { [_1.name, _1.share] }).to eq [["busy", 0.75], ["rare", 0.25]]
    expect(texts(:ranking, *endpoints)).to eq ["busy makes 75% of all allocations: 30 objects a request."]
  end

  it "asks for no attention just below each threshold" do
    expect(advice(endpoint_of(span_of("a", 500_000, time: 99), gc_ms: 4)).keys).to eq %i[ranking no_attention]
  end

  it "blames high GC time on the largest allocator, and not on the endpoint that met it" do
    endpoints = [endpoint_of(span_of("victim", 1, time: 50), gc_ms: 5), endpoint_of(span_of("culprit", 99, time: 50))]
    expect(advice(*endpoints).keys).to eq %i[ranking high_gc]
    expect(texts(:high_gc, *endpoints)).to match [/5% of request time\. .* allocators: culprit \(99%\)/]
  end

  it "does not blame allocations for collections that code asked for" do
    expect(HeapScope::Traces.load(TraceFiles::REVISION_THREE).to_h[:advice])
      .to include(include(kind: "high_gc", text: end_with("as GC.start does, so look for that call in posts.")))
  end

  it "takes one endpoint's long pauses for high GC time, however small their share" do
    endpoints = [endpoint_of(span_of("victim", 1, time: 60), gc_ms: 50), endpoint_of(span_of("a", 9), requests: 9999)]
    expect(texts(:high_gc, *endpoints)).to match [/50 ms in victim at p95/]
  end

  it "names the innermost slow span, the app's lines in it, and a finer span" do
    lines = [["gem.rb:1", "show.erb:3", "String", 3], ["show.erb:9", nil, "Array", 1]]
    root = span_of("a", 10_500, time: 120, children: [span_of("view", 10_000, time: 100, lines:)])
    expect(texts(:slow_span, endpoint_of(root))).to eq [
      "In a, view takes 100 ms and makes 10,000 objects. Look at show.erb:3 (75%), show.erb:9 (25%). " \
      "100% of the objects are made outside any inner span. Wrap parts of it in HeapScope.span to see which makes them."
    ]
  end

  it "does not give an action's span as its endpoint, whose figures are higher" do
    root = span_of("a", 10_500, time: 102, children: [span_of("a", 10_000, time: 100)])
    expect(texts(:slow_span, endpoint_of(root))).to match [/\AIn a, the span of the same name takes 100 ms/]
  end

  it "names no line that makes under 1% of the objects" do
    lines = [["gem.rb:1", nil, "String", 199], ["rare.rb:9", nil, "Array", 1]]
    expect(texts(:slow_span, endpoint_of(span_of("a", 10_000, time: 100, lines:)))).to match [/at gem.rb:1 \(\d+%\)\. /]
  end

  it "does not send its reader to the sum of the smaller lines" do
    lines = [["(other)", nil, "(other)", 3], ["a.rb:9", nil, "Array", 1]]
    expect(texts(:slow_span, endpoint_of(span_of("a", 10_000, time: 100, lines:)))).to match [/at a.rb:9 \(25%\)\. /]
  end

  it "suggests no finer span where the children explain it" do
    children = %w[b c].map { |name| span_of(name, 6000, lines: [["#{name}.rb:1", nil, "Hash", 1]]) }
    expect(texts(:slow_span, endpoint_of(span_of("a", 20_000, time: 100, children:))))
      .to eq ["a takes 100 ms and makes 20,000 objects. Look at b.rb:1 (30%), c.rb:1 (30%)."]
  end

  it "does not blame allocations for a slow span that makes few" do
    expect(advice(endpoint_of(span_of("a", 9999, time: 500))).keys).to eq %i[ranking slow_elsewhere]
  end

  it "gives no verdict on allocations that were not counted" do
    expect(advice(endpoint_of(span_of("a", 5), traced: 0)).keys).to eq %i[no_counts]
  end
end
