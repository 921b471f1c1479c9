# frozen_string_literal: true

RSpec.describe "The HTML reports in a browser", :browser do
  include_context "with a browser"

  let(:hostile) { "</script><img src=x onerror=alert(1)>" }

  let(:program) { [RbConfig.ruby, "-e", <<~RUBY, hostile] }
    Process.wait(fork { sleep 0.1; Process.kill(:KILL, $$) })
    $log = []
    #{steadily(%($log << eval("'x' * 200_000", nil, ARGV[0])))}
  RUBY

  pages = {}

  # Runs a program that has a thread with the hostile name, once, and opens the page of its value.
  define_method(:visit_page_of) do |source|
    visit do |path|
      pages[source] ||= run_ruby(<<~RUBY, hostile, path).check!.then { File.binread(path) }
        thread = Thread.new { Thread.current[:rows] = []; sleep }
        thread.name = ARGV[0]
        Thread.pass until thread.stop?
        (#{source}).save_html(ARGV[1])
      RUBY
      path.tap { File.binwrite(path, pages[source]) }
    end
    expect(browser.find_elements(css: "img")).to be_empty
  end

  def overflow_when_narrow = narrow { overflow }

  describe "traces from files" do
    include TraceBuilders

    def endpoint(name, objects, requests = 50) = endpoint_of(span_of(name, objects), requests:)

    it "gives a comparison its title, both periods, a row for each endpoint, and a link from each change" do
      earlier = traces_of(endpoint("same", 9000), endpoint(hostile, 100), endpoint("gone", 5, 7), at: 1_600_000_000)
      later = traces_of(endpoint("same", 9000), endpoint(hostile, 900, 60), endpoint("new", 5),
                        *Array.new(60) { endpoint("large #{_1}", 90_000, 1) })
      visit { |path| later.compare(earlier).save_html(path) }
      find("h3 a").click

      expect(texts("h1, dd, main > p"))
        .to eq(["Traces before and after", "107 requests from 2020-09-13 12:26:40 to 12:27:40 UTC.",
                "220 requests from 2023-11-14 22:13:20 to 22:14:20 UTC.",
                "1 of 2 endpoints changed. 62 other endpoints could not be compared. Figures are for one request."])
      expect(texts(".search .help") + texts("[data-search] tbody td").first(8))
        .to eq(["25 of 64", hostile, "Changed", "50", "60", "same", "Unchanged", "50", "50"])
      expect([texts(":target[open] h2"), overflow_when_narrow]).to match([[hostile], be <= 0])
    end

    it "rounds a mean time one way, though the request and its root span read the clock apart" do
      name, sums = endpoint_of(span_of("page", 20_000, time: 470))
      sums[:spans][:nanos] = 469_400_000
      visit { |path| traces_of([name, sums]).save_html(path) }

      expect(texts("td, .advice li").flat_map { _1.scan(/\b4[67]\d\b/) }).to eq(%w[470 470 470])
    end
  end

  describe "a postmortem of workers that were killed at their container's limit" do
    include_context "with a recorder"

    def copy(folder, pid)
      FileUtils.cp_r(folder, "#{folder}-#{pid}")
      edit("#{folder}-#{pid}", /"pid":\d+/, %("pid":#{pid}))
    end

    def edit(folder, from, to) = File.binwrite("#{folder}/timeline", File.binread("#{folder}/timeline").gsub(from, to))

    def visit_postmortem(limit)
      Dir["records/*"].each { edit(_1, /"container_limit":\w+/, %("container_limit":#{limit << 20})) }
      visit { |path| path.tap { cli("postmortem", "records", "--html", path) } }
    end

    it "has one card for them all, with the job and its line beside the timeline, and then the leak" do
      FileUtils.cp_r(File.join(Subprocess::ROOT, "spec/fixtures/records-1"), "records")
      folder, = Dir["records/*"].each { edit(_1, "Export", hostile) }
      (1..7).each { copy(folder, _1) }
      visit_postmortem(120)

      expect(texts("h1, h2").first(3))
        .to match(["8 processes were killed", /\(app.rb\) and 7 like it\z/, /\A1 leak found in 32 captures/])
      expect(texts("article dd")).to include(/container's limit of 120 MB, so memory is the likely reason/,
                                             include("A peak: #{hostile} raised RSS by 94 MB, at app.rb:13."),
                                             start_with("#{hostile}, for"), start_with("Import"))
      expect(find(".chart").attribute("aria-label")).to match(/\AFrom \d\d MB to 1\d\d MB\z/)
      expect(overflow_when_narrow).to be <= 0
    end

    it "starts with a job in flight, then a native leak, and not with the master", :glibc, :hook, :release do
      leaker = record(<<~RUBY, env: Allocators::GLIBC).stderr.to_i
        #{LeakyExtension.loading}
        eval("def lose = Leaky.lose(200_000)", nil, "lookup.rb")
        eval("def rows = Array.new(100) { sleep 0.01; 'x' * 1_500_000 }", nil, "export.rb")
        def uncaptured = File.open("records/.capture.lock", "w") { _1.flock(File::LOCK_EX); yield }
        def look_up = (25.times { HeapScope.trace("Lookup") { lose } }; GC.start)
        Process.wait(fork { warn $$; 7.times { look_up; work_for(captures + 1) {} }; die })
        def most(size) = File.read(Dir["records/*-\#{$$}-*/timeline"][0]).scan(/"\#{size}":(\\d+)/).map { _1[0].to_i }.max
        def die_above(size, bytes) = (sleep 0.01 until most(size).to_i > bytes; die)
        Process.wait(fork { uncaptured { HeapScope.trace("Export") { $rows = rows; die_above(:pss, 1.5e8) } } })
        uncaptured { $app = "a" * 200_000_000; die_above(:high, 2e8) }
      RUBY
      (1..7).each { copy(Dir["records/*-#{leaker}-*Z"].first, _1) }
      visit_postmortem(160)

      expect(texts("article h2").first(2)).to match([/pid \d+ \(program.rb\)\z/, /\(program.rb\) and 7 like it\z/])
      expect(texts("article:nth-of-type(1) dd"))
        .to include(/container's limit of 160 MB, so memory is the likely reason/,
                    /A peak: Export raised RSS by .* at export.rb:1\. It was still in flight/)
      expect(texts("article:nth-of-type(2) dd"))
        .to include(/A native leak: leaky.* at lookup.rb:1\./, /\A7 more were killed: .* and 2 more\.\z/)
    end
  end

  describe "a heap against an earlier one" do
    include_context "with heaps around an upgrade"

    it "shows each library's change and its holders, and sorts them" do
      visit do |path|
        run_command(*Subprocess::RUBY, "exe/heapscope", *against("new.heap", "old.heap"), "--html", path).check!
        path
      end
      find("th:nth-child(3) button").click

      expect(texts("table[data-sortable] tbody td:first-child")).to start_with("palette").and include("brush (new)")
      expect([texts("h1"), texts("td code"), overflow_when_narrow])
        .to match([[/\AThe heap grew by/], include("Palette.@table", "Brush", "CHALK"), 0])
    end
  end

  it "shows a leak's verdict, path, chart, contents and next step, in light and dark" do
    visit_page_of("HeapScope.retention_test(cycles: 6) { thread[:rows] << 'r' * 5000 }")
    backgrounds = %w[light dark].map do |value|
      browser.execute_cdp("Emulation.setEmulatedMedia", features: [{ name: "prefers-color-scheme", value: }])
      find("body").css_value("background-color")
    end

    expect(texts("h1") + texts("article h2")).to match(["1 leak found in 6 cycles", include(hostile, "[:rows]")])
    expect(find(".chart").attribute("aria-label")).to eq("From 0 entries to 6 entries")
    expect(texts("article td") + texts(".next p")).to include("String", /Reset rows/)
    expect(backgrounds).to eq(["rgba(255, 255, 255, 1)", "rgba(20, 23, 28, 1)"])
    expect(overflow_when_narrow).to be <= 0
  end

  it "says which cycles a gain covers, and labels each cell of a finding on a phone" do
    visit_page_of("HeapScope.retention_test(cycles: 6) { thread[:rows] << 'r' * 5000 }")
    find("summary").click
    labels = narrow { browser.execute_script(<<~JS) }
      return Array.from(document.querySelector("details tbody tr").cells, (it) => getComputedStyle(it, "::before").content)
    JS

    expect(texts("article h3") + texts("article .help")).to include("What it gained in cycles 2 to 6", /start of the/)
    expect(texts("article td").each_cons(2)).to include(["String", "25 KB"])
    expect(labels).to eq(%w[CODE SEVERITY SUBJECT TITLE].map(&:inspect))
  end

  it "shows a native leak's chart, and the parts of RSS over the run", :glibc do
    visit_page_of("#{LeakyExtension.loading}; HeapScope.retention_test(cycles: 6) { Leaky.lose(5 << 20) }")
    native = browser.find_elements(css: "section tr").find { |row| row.text.start_with?("Native") }
    band = browser.find_elements(css: "polygon").find { |it| it.attribute("textContent").start_with?("Native") }

    expect(texts("article h2") + texts("article dd")).to include("leaky  (native memory)", /program\.rb:4\z/)
    expect(find("article .chart").attribute("aria-label")).to eq("From 0 B to 30 MB")
    expect(native.text).to match(/ 3\d MB \+30 MB\z/)
    expect(band.css_value("fill").scan(/\d+/))
      .to eq(native.find_element(css: ".swatch").css_value("background-color").scan(/\d+/).first(3))
    expect(overflow_when_narrow).to be <= 0
  end

  context "with a heap" do
    before do
      visit_page_of(<<~RUBY)
        Order = Struct.new(:note)
        ORDERS = Array.new(30_000) { Order.new("n" * 500) }
        thread[:rows] << "r" * 5_000_000
        class Pdf; end
        200.times { Pdf.class_eval("def m\#{_1}(x) = [\#{"x + 1, " * 100}]; \#{"alias a\#{_1} m\#{_1}" if _1.odd?}") }
        9.times { |n| Object.class_eval("def lib\#{n} = \#{n}", File.join(Gem.dir, "gems/lib\#{n}-1.0/lib.rb")) }
        RARE = Array.new(600) { Object.const_set("Rare\#{_1}", Class.new).new }
        HeapScope::Heap.capture
      RUBY
    end

    it "zooms by mouse and by keyboard, and shows each box's path" do
      box("[*] (Order)").click
      expect(texts(".status").first).to match(/ORDERS\[\*\]: 30,000 × Order, retaining 60,000 objects/)
      expect(texts(".box")).to eq(["[*] (Order)", "note (String)"])

      press(:escape, :escape, :arrow_down, :arrow_right, :enter)
      expect(texts(".box").first).to include(hostile)
      expect(overflow_when_narrow).to be <= 0
    end

    it "has the parts of its process's RSS, whose shares add up", :glibc do
      shares = texts("section:nth-of-type(2) tbody td:last-child").map(&:to_i)

      expect(texts("section:nth-of-type(2) h2")).to match([/\ARSS is \d+ MB, with glibc/])
      expect(shares).to have_attributes(size: 8, sum: be_within(5).of(100))
    end

    it "has one box of the same size for each retainer, and says why their order differs" do
      rows = texts("tr:has([data-box]) td").each_slice(4).to_a
      boxes = browser.execute_script(<<~JS)
        return Array.from(document.querySelectorAll("[data-box]"), (it) => (it.click(), document.querySelector(".status").textContent))
      JS

      expect(rows).to include(start_with("Pdf.instance_methods[*]", "compiled code")).and have_attributes(size: 20)
      rows.zip(boxes) do |(path, name, size, objects), status|
        expect(status).to start_with("#{size} (").and include("#{path}: ", "× #{name}, retaining #{objects} object")
      end
      expect(texts(".help")).to include(/The picture starts with names/)
    end

    it "adds up to its title, opens every class, and has plain words for Ruby's own objects" do
      find(".search button").click
      details = JSON.parse(find(".icicle script").attribute("textContent")).flat_map { _1.values_at(1, 3) }

      expect(texts("h1").first).to start_with(texts(".sum .number").first)
      expect(texts("[data-search] summary")).to include("compiled code", "Rare599").and all(match(/\A[^(]/))
      expect(texts("[data-search] tbody tr:not(:has(.paths code))")).to be_empty
      expect(details.grep(/\(\(|: 0 ×/)).to be_empty
    end

    it "searches and sorts the classes" do
      find("[data-search] th:nth-child(2) button").click
      expect(texts("[data-search] summary").first(2)).to eq(%w[String Order])

      find(".search input").send_keys("orde")
      expect(texts("[data-search] tbody :is(summary, td.number)")).to match(["Order", "30,000", /MB/])
    end

    it "opens a class to the paths that hold its instances, from the keyboard" do
      find(".search input").send_keys("order")
      expect { press(:tab, :tab, :tab, :tab, :enter) }.to change { texts(".paths li > *") }
        .from([]).to(["30,000", "ORDERS[*]"])
    end

    it "starts with its libraries, which open to their holders" do
      expect { find("section:first-of-type summary").click }.to change { texts(".sizes code").first }
        .from(nil).to("ORDERS[*].note")
      expect(texts("section:first-of-type summary").first(2)).to eq(%w[app (shared)])
      expect(overflow_when_narrow).to be <= 0
    end

    it "links to each section, and says how each divides the heap" do
      ids = browser.find_elements(css: ".contents a").map { _1.attribute("hash") }
      find(".contents [href='#retainers']").click

      expect(ids).to eq(browser.find_elements(css: "section").map { "##{_1.attribute("id")}" })
      expect(browser.execute_script("return retainers.getBoundingClientRect().top")).to be_within(40).of(0)
      expect(texts(".contents li")).to include(/\AMemory by library goes by the gem/, /\ALargest retainers are single/)
    end

    it "explains compiled code, labels its two lists, and opens its smaller libraries" do
      find(".search input").send_keys("compiled code")
      2.times { browser.find_elements(css: "#classes details:not([open]) > summary").find(&:displayed?).click }

      expect(texts("#classes .help")).to include(/\ACompiled code is .* load less/)
      expect(texts("#classes h4")).to eq(["Bytes by library", "Objects by path"])
      expect(texts("#classes .sizes .sizes li")).to include(end_with("lib8"))
        .and have_attributes(size: texts("#classes .sizes summary").first.to_i)
    end

    it "finds a box by its path at any depth, and zooms in on it" do
      find(".icicle input").send_keys("[*].NOTE")
      expect(texts(".legend button")).to match([/\AORDERS\[\*\]\.note: 30,000 × String/])
      expect(texts(".box:not(.dim)")).to eq(["note (String)"])

      press(:tab, :enter)
      expect(texts(".box:not(.dim)") + texts(".trail button").last(1)).to eq(["note (String)", "[*] (Order)"])
    end
  end

  it "gives a span's own objects, and the largest lines with their classes", :hook do
    visit_page_of(<<~RUBY)
      HeapScope.trace("page") { HeapScope.span(:outer) { 3000.times { {} }; HeapScope.span(:inner) {
        9000.times { [] } } } }
      HeapScope.traces
    RUBY
    outer = texts("tr:has(.span) td").each_slice(6).find { |row| row.first == "outer" }

    expect(outer[3, 2]).to eq(%w[12,000 3,000])
    expect(texts("tr:has(small) :is(code, small)")).to match([/rb:5\z/, /\AArray/, /rb:4\z/, /\AHash/])
  end

  it "draws a peak's curve and its lines", :glibc, :hook do
    visit_page_of(<<~RUBY)
      HeapScope.peak { kept = Array.new(3000) { "x" * 10_000 }
        eval("'y' * 10_000_000", binding, ARGV[0]) }
    RUBY

    expect(find("h1").text).to match(/\APeak: 3\d MB/)
    expect(find(".chart polyline").size.height).to be > 100
    expect(texts("td code")).to start_with(end_with("kept")).and include(/rb:\d\z/, "#{hostile}:1")
    expect(texts(".box")).to include("The peak", ":1")
    expect(overflow_when_narrow).to be <= 0
  end

  it "shows a run's RSS over time, its holders, its growth, and the postmortem of a killed child", :glibc, :hook do
    command = [*Subprocess::RUBY, "exe/heapscope", "run", "--html"]
    visit { |path| path.tap { without_stall { run_command(*command, path, *program) } } }

    expect(find("h1").text).to match(/\Aruby\S* exited with status 0/)
    expect(find(".chart").attribute("aria-label")).to match(/\AFrom \d\d MB to \d+ MB/)
    expect(find(".chart polyline").size.height).to be > 40
    expect(texts("td code")).to start_with("$log").and include("#{hostile}:1", "app")
    expect(texts("figcaption")).to include("RSS over time", start_with("$log  (Array)"))
    expect(texts("h2")).to include(/\AWhen the holders were read/, /\A1 process was killed/)
    expect(browser.find_elements(css: "img")).to be_empty
    expect(overflow_when_narrow).to be <= 0
  end

  it "finds each line of a peak's table in the picture, and opens other to the smallest", :glibc, :hook do
    visit_page_of(<<~RUBY)
      eval("def build = ?x * 40_000_000", nil, File.join(Gem.dir, "gems/maker-1.0/maker.rb"))
      HeapScope.peak { small = Array.new(30) { eval("?s * \#{600_000 + 20_000 * _1}", nil, "f\#{_1}.rb") }; large = build }
    RUBY
    lines = texts("td code").grep(/\.rb:\d/)
    found = lines.map do |line|
      browser.execute_script("arguments[0].value = arguments[1]", find(".icicle input"), line.chop)
      find(".icicle input").send_keys(line[-1]).then { texts(".legend button").first }
    end
    press(:escape)
    find(".boxes > .column > .row > .column > .other").click

    expect(found).to eq(lines).and include(%r{\Amaker-1.0/maker.rb:1, from }, /\Af\d+\.rb:1\z/)
    expect(texts(".box")).to start_with("other").and include("f0.rb")
  end

  it "switches a tree's bars and its flame graph to bytes", :glibc, :hook do
    visit_page_of(<<~RUBY)
      HeapScope.config.trace_bytes = true
      HeapScope.trace("page") { HeapScope.span(:view) { HeapScope.span(:small) { 9000.times { [] } }
        HeapScope.span(:large) { "x" * 9e6 } } }
      HeapScope.traces
    RUBY
    widths = lambda do
      browser.find_elements(css: "tr:has(.span) .bar").select(&:displayed?).map { _1.find_element(css: "i").size.width }
    end
    shown = -> { [widths.call.then { _3 > _4 }, texts(".box").grep(/\A:/).first, texts(".sum .number")] }

    expect { find("[value=bytes]").click }
      .to change(&shown).from([true, ":5", [/\A9,0\d\d objects/]]).to([false, ":6", [/\A[89](\.\d)? MB/]])
    expect(texts("h3 + p + .scroller td").first(2)).to match([/rb:6\z/, /\A8\.\d MB/])
    expect(overflow_when_narrow).to be <= 0
  end

  it "says why the GC ran, and in which endpoint" do
    visit_page_of(<<~RUBY)
      HeapScope.trace(ARGV[0]) { 2.times { GC.start }; 200_000.times { [] } }
      HeapScope.traces
    RUBY

    expect(texts("td div")).to include("#{hostile} started 100% of them.", /\ASetting: RUBY_GC_HEAP_/)
    expect(overflow_when_narrow).to be <= 0
  end

  it "ranks endpoints, switches a span tree to time, and zooms its lines", if: HeapScope::AllocationTracer.available? do
    visit_page_of(<<~RUBY)
      HeapScope.trace("small") { 1000.times { Object.new } }
      HeapScope.trace(ARGV[0]) { HeapScope.span(:build) { 9000.times { [] } }; HeapScope.span(:wait) { sleep 0.05 } }
      HeapScope.traces
    RUBY
    widths = -> { browser.find_elements(css: "#endpoint-0 .bar i").select(&:displayed?).map { _1.size.width } }

    expect(texts("[data-search] tbody td:first-child")).to eq([hostile, "small"])
    expect(texts(".span")).to match(["(whole request)", "build", "wait", /\AGC/])
    expect { find("#endpoint-0 [value=time]").click }.to change(&widths)
    box(":5").click
    expect(texts(".box")).to eq([":5", "Array"])
    2.times do
      browser.execute_script("document.querySelector('#endpoint-1').open = false")
      find("a[href='#endpoint-1']").send_keys(:enter)
    end
    expect(find("#endpoint-1 .box").text).to eq("small")
    expect(overflow_when_narrow).to be <= 0
  end
end
