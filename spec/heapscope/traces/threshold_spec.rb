# frozen_string_literal: true

RSpec.describe "heapscope traces --against --threshold" do
  include_context "with the command line"
  include TraceBuilders

  # 1,000 objects at one line, and the others at a second.
  def page(name, objects, requests: 50, **more)
    lines = [["app.rb:1", nil, "String", 1000], ["#{name}.rb:7", nil, "Hash", objects - 1000]]
    endpoint_of(span_of(name, objects, lines:), requests:).then { |key, fields| [key, fields.merge(more)] }
  end

  # One request in every `every` starts a major collection.
  def collecting(every, requests: 2000)
    count = requests / every
    per_request = { count: requests, sum: count, min: 0, max: 1, buckets: [[0, requests - count], [1, count]] }
    page("posts", 2000, requests:, collections: { per_request:, by_cause: { major_oldmalloc: count } })
  end

  def gate(later, earlier, *flags, threshold: "30%")
    { "new" => later, "old" => earlier }.each { |folder, endpoints| write_traces("#{folder}/a.json", *endpoints) }
    cli("traces", "new", "--against", "old", *(["--threshold", threshold] if threshold), *flags)
  end

  it "exits 1 and names the endpoint and the line, but 0 without a threshold" do
    sides = [[page("posts", 20_800), page("home", 2000)], [page("posts", 2000), page("home", 2000)]]
    named = "Regression: posts went from 2,000 to 20,800 objects a request (+940%), most of all at posts.rb:7."

    expect(gate(*sides, "--html",
                "page.html")).to have_attributes(status: 1, stdout: start_with("Failed").and(include(named)))
    expect(File.read("page.html", encoding: "UTF-8")).to include(named)
    expect(JSON.parse(gate(*sides, "--json").stdout))
      .to include("verdict" => "failed", "rises" => [include("name" => "posts", "site" => "posts.rb:7")])
    expect(gate(*sides, "--endpoint", "home").status).to eq(0)
    expect(gate(*sides, threshold: nil).status).to eq(0)
  end

  it "passes a fall, and a rise up to the threshold, however small that is" do
    statuses = [[1100, "30%"], [2600, "30%"], [2601, "30%"], [2060, "2%"]].map do |objects, threshold|
      gate([page("posts", objects)], [page("posts", 2000)], threshold:).status
    end
    expect(statuses).to eq([0, 0, 1, 1])
  end

  it "exits 3 where too few requests hide the answer, but not for a rare endpoint that did not rise" do
    rare = ->(objects) { page("rare", objects, requests: 4) }

    expect(gate([rare[2000]], [rare[2000]])).to have_attributes(status: 3, stdout: start_with("Cannot tell whether"))
    expect(gate([rare[9000], page("posts", 2000)], [rare[2000], page("posts", 2000)]))
      .to have_attributes(status: 3, stdout: include("Too few traced requests to tell: rare went from 2,000 to 9,000"))
    expect(gate([rare[2000], page("posts", 2000)], [rare[2000], page("posts", 2000)]))
      .to have_attributes(status: 0, stdout: include("Too few traced requests to tell: rare."))
  end

  it "fails on new bloat, but not on bloat that another endpoint had before" do
    raising = ->(name, megabytes) { page(name, 2000, rss_growth: { total: megabytes << 20, max: megabytes << 20 }) }
    later = [raising["export", 300], raising["import", 2]]

    expect(gate(later, [raising["export", 2], raising["import", 2]]))
      .to have_attributes(status: 1, stdout: include("export went from 2 MB to 300 MB of RSS"))
    expect(gate(later, [raising["export", 2], raising["import", 300]]).status).to eq(0)
  end

  it "judges the number of collections" do
    expect(gate([collecting(10)], [collecting(100)]))
      .to have_attributes(status: 1, stdout: include("The GC went from 10 to 100 major collections in 1,000 requests"))
    expect(gate([collecting(100)], [collecting(10)]))
      .to have_attributes(status: 0, stdout: match(/GC's counts changed.*100 +10 +-90% +Major$/m))
    expect(gate([collecting(500)], [collecting(2000)]))
      .to have_attributes(status: 0, stdout: include("Major, within the noise"))
    expect(gate([collecting(10)], [page("posts", 2000)]).status).to eq(0)
  end

  it "tells a real regression from the same work", :hook do
    { "old" => 1, "same" => 1, "new" => 3 }.each { |name, factor| run_ruby(<<~RUBY).check! }
      HeapScope.config.trace_rate = 1.0
      200.times { HeapScope.trace("posts") { (#{factor} * rand(500..1500)).times { Object.new } } }
      HeapScope.traces.save("#{Dir.pwd}/#{name}.json")
    RUBY
    expect(%w[same new].map { cli("traces", "#{_1}.json", "--against", "old.json", "--threshold", "30%").status })
      .to eq([0, 1])
  end

  it "refuses a threshold with nothing to compare, or that is no percentage" do
    expect(gate([page("a", 2000)], [page("a", 2000)], threshold: "much")).to be_refused(/--threshold/)
    expect(cli("traces", "new", "--threshold", "30%")).to be_refused(/needs --against/)
  end
end
