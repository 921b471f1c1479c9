# frozen_string_literal: true

require "open3"

RSpec.describe HeapScope::Traces, "#export" do
  include TraceBuilders

  let(:odd) { "say \"hi\"; <b>(x)\n5" }
  let(:traces) do
    lines = [["gem.rb:1", "app.rb:2", "String", 3], ["app.rb:7", nil, "Array", 1]]
    posts = span_of("posts", 100, children: [span_of("view", 80, lines:)])
    traces_of(endpoint_of(posts, requests: 10, traced: 2), endpoint_of(span_of(odd, 7), requests: 3))
  end
  let(:stacks) do
    { ["posts", "(not sampled)"] => 200, %w[posts view app.rb:2 gem.rb:1 String] => 600,
      %w[posts view app.rb:7 Array] => 200, [odd, "(not sampled)"] => 21 }
  end

  def pprof(traces, *flags)
    Dir.mktmpdir do |dir|
      File.binwrite(path = File.join(dir, "traces.pb.gz"), traces.export(:pprof))
      out, err, status = Open3.capture3("go", "tool", "pprof", *flags, path)
      expect([status.success?, err]).to eq [true, ""]
      out
    end
  end

  it "folds stacks to a line each, with weights for all requests" do
    expect(traces.export(:folded).lines(chomp: true)).to contain_exactly(
      "posts;(not sampled) 200", "posts;view;app.rb:2;gem.rb:1;String 600", "posts;view;app.rb:7;Array 200",
      'say "hi"\x3B <b>(x)\n5;(not sampled) 21'
    )
  end

  it "gives whole weights that add up to the total, though each line has less than one object" do
    lines = Array.new(300) { |line| ["a.rb:#{line}", nil, "String", 1] }
    folded = traces_of(endpoint_of(span_of("a", 10, lines:), requests: 7, traced: 3)).export(:folded)
    expect(folded.lines.sum { |line| Integer(line.split.last) }).to eq 70
  end

  describe "for speedscope" do
    let(:file) { JSON.parse(traces.export(:speedscope), symbolize_names: true) }
    let(:frames) { file[:shared][:frames] }

    it "has the fields and types of its file format" do
      expect(file).to include("$schema": "https://www.speedscope.app/file-format-schema.json")
      expect(frames).to all(include(name: String)).and include({ name: "gem.rb:1", file: "gem.rb", line: 1 })
      expect(file[:profiles]).to match [{ type: "sampled", name: String, unit: "none", startValue: 0, endValue: 1021,
                                          samples: all(be_any.and(all(be_between(0, frames.size - 1)))),
                                          weights: all(be > 0).and(have_attributes(sum: 1021)) }]
    end

    it "has one weight for each stack" do
      samples, weights = file[:profiles].first.values_at(:samples, :weights)
      expect([samples.map { |stack| stack.map { frames[_1][:name] } }, weights].transpose.to_h).to eq stacks
    end
  end

  describe "for go tool pprof" do
    it "has the totals, with the endpoint as the root" do
      top = pprof(traces, "-top", "-nodefraction=0")
      expect(top).to include("Type: alloc_objects", "100% of 1021 total")
      expect(top).to match(/^ +0 .* 1000 +\S+  posts$/).and match(/^ +600 .* 600 +\S+  String$/)
    end

    it "has each stack, with its names unchanged" do
      found = pprof(traces, "-traces").split(/^-+\+-+\n/).drop(1).to_h do |block|
        [block.chomp.split(/\n {13}/).then { |leaf, *rest| [leaf[13..], *rest].reverse }, block.to_i]
      end
      expect(found).to eq stacks
    end

    it "opens when there is nothing in it" do
      expect(pprof(traces_of, "-raw")).to include "alloc_objects/count"
    end
  end

  it "adds up to what a real request allocated", :hook do
    HeapScope.config.trace_rate = 1.0
    name = "exported #{rand}"
    HeapScope.trace(name) { HeapScope.span("work") { 5000.times { Object.new } } }
    weights = HeapScope.traces.export(:folded, endpoint: name).lines.map { |line| Integer(line.split.last) }
    expect(weights.sum).to eq(HeapScope.traces[name].total_allocations).and be >= 5000
  end

  it "gives Prometheus the same totals" do
    expect(traces.export("prometheus", endpoint: "posts").lines.grep(/\Aheapscope_allocations_total/))
      .to match [/\{endpoint="posts"\} 1000(\.0)?$/]
  end

  it "names the formats when given another" do
    expect { traces.export(:svg) }.to raise_error(ArgumentError, /:folded, :speedscope, :pprof, :prometheus/)
  end
end
