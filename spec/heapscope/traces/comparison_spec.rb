# frozen_string_literal: true

RSpec.describe "Traces#compare" do
  include_context "with the command line"
  include TraceBuilders

  def posts(queries, line: 3)
    query = span_of("SQL Author Load", queries * 80, calls: queries, lines: [["ar.rb:1", "_post.erb:2", "Hash", 1]])
    view = span_of("view", 4000 + query[:objects], lines: [["index.erb:#{line}", nil, "String", 1]], children: [query])
    endpoint_of(span_of("posts", 1000 + view[:objects], children: [view]), requests: 200)
  end

  def compare(later, earlier) = traces_of(*later).compare(traces_of(*earlier))
  def others(*names) = names.map { |name| endpoint_of(span_of(name, 10 * names.size), requests: 4) }

  it "finds no change in the same code, whose lines have only moved" do
    expect(compare([posts(1, line: 9)], [posts(1)]))
      .to have_attributes(to_h: include(changed: [], unchanged: ["posts"]), to_text: start_with("Unchanged"))
  end

  it "names the span and the line of an N+1 query, and not the spans around it" do
    comparison = compare([posts(26, line: 9)], [posts(1)])
    span = include(name: "SQL Author Load", within: ["view"], calls: { before: 1, after: 26 })

    expect(comparison.to_h[:changed]).to match([include(name: "posts", allocations: { before: 5080, after: 7080 },
                                                        spans: [span], lines: [include(site: "_post.erb:2")])])
    expect(comparison.to_text).to match(/^ +80 objects +2,080 objects +\+2,500% +SQL Author Load  ×1 → ×26  in view$/)
  end

  it "does not call an endpoint unchanged that it cannot judge" do
    comparison = compare(others("rare", "new", "newer"), others("rare", "gone"))

    expect(comparison.to_h)
      .to eq(changed: [], unchanged: [], unsure: ["rare"], added: %w[new newer], removed: ["gone"], gc: [])
    expect(comparison.to_text).to start_with("Cannot tell").and include("Too few traced requests to tell: rare.")
  end

  describe "of traces that overlap" do
    # A window from one minute of the hour, with requests that each made this many objects.
    def window(folder, minute, objects, requests: 50)
      name = "heapscope-20231114T22#{minute}00Z-#{"0" * 22}#{minute}-2.window.json"
      write_traces("#{folder}/#{name}", endpoint_of(span_of("posts", objects), requests:),
                   at: 1_699_999_200 + (minute * 60))
    end

    def change(*arguments) = cli_json("traces", *arguments)[:changed].map { _1[:allocations] }

    before do
      %w[old live].each { |folder| [10, 20].each { window(folder, _1, 1000) } }
      window("live", 40, 4000, requests: 6)
    end

    let(:fourfold) { [{ before: 1000, after: 4000 }] }

    it "leaves out what a copy of the folder has, though old files have gone or are out of range" do
      expect(change("live", "--against", "old")).to eq(fourfold)
      expect(change("live", "--since", "2023-11-14T22:15Z", "--against", "old")).to eq(fourfold)
      File.unlink(Dir["live/*"].min)
      expect(change("live", "--against", "old")).to eq(fourfold)
    end

    it "leaves them out once they are merged into an hour" do
      window("old", 11, 1000)
      windows = Dir["live/*"]
      hour = JSON.parse(File.read(HeapScope::Traces.load("live").save("hour.json")))
      File.unlink(*windows)
      File.write("live/heapscope-20231114T220000Z-#{"a" * 24}-2.hour.json",
                 JSON.generate(replaces: windows.map { File.basename(_1) }, **hour))

      expect(change("live", "--against", "old")).to eq(fourfold)
    end

    it "compares the end of a folder with the rest of it, and cannot tell before there is a new request" do
      expect(change("live", "--since", "2023-11-14T22:30Z", "--against", "live")).to eq(fourfold)
      expect(cli("traces", "old", "--against", "old").stdout).to start_with("Cannot tell")
    end

    it "leaves out a process's earlier requests, also from files that it saved", :hook do
      expect(ruby_json(<<~RUBY)).to eq(fourfold * 2)
        HeapScope.config.trace_rate = 1.0
        sides = { 60 => 1000, 6 => 4000 }.map do |requests, objects|
          requests.times { HeapScope.trace("posts") { objects.times { Object.new } } }
          HeapScope.traces
        end
        saved = sides.map { |side| HeapScope::Traces.load(side.save("#{Dir.pwd}/\#{side.object_id}.json")) }
        puts JSON.generate([sides, saved].map { |before, after| after.compare(before).to_h[:changed][0][:allocations] })
      RUBY
    end
  end

  it "takes only traces" do
    expect { traces_of(posts(1)).compare("old") }.to raise_error(ArgumentError, /earlier must be/)
  end

  it "is `traces --against`, as text, JSON and a page" do
    { "old" => 1, "new" => 26 }.each { |folder, queries| write_traces("#{folder}/a.json", posts(queries)) }

    expect(cli("traces", "new", "--against", "old", "--html", "page.html"))
      .to have_attributes(status: 0, stdout: include("1 of 1 endpoint changed"))
    expect(File.read("page.html", encoding: "UTF-8")).to include("Traces before and after", "×1 → ×26")
    expect(cli_json("traces", "old", "--against", "old")).to include(changed: [], unchanged: ["posts"])
    expect(cli("traces", "new", "--against", "old", "--format", "folded"))
      .to have_attributes(status: 2, stderr: include("--against has no folded form"))
  end
end
