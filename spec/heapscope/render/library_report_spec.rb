# frozen_string_literal: true

RSpec.describe "the table of libraries" do
  include_context "with the command line"
  include_context "with heap files"

  it "leads the text, and explains each of its rows" do
    text = cli("heap", heaps.last).stdout

    expect(text).to match(/\A[^\n]+ objects\n\n +BYTES +SHARE +OBJECTS +LIBRARY\n/)
    expect(text).to match(/^app: strings 9\d%, .*\n +[\d.]+ MB  Audit::LOG\[\*\]\.text$/)
    expect(text).to match(/^ruby: code \d+%/).and match(/^\(shared\): .*\n(.+\n)*.* Symbol.all_symbols$/)
  end

  it "keeps what is shared when it is cut short, and counts the rest" do
    count = cli_json("heap", heaps.last)[:libraries].size

    expect(cli("heap", heaps.last, "--top", "1").stdout)
      .to match(/LIBRARY\n.*\n.*  \(shared\)\nand [\d.]+ .B in #{count - 2} smaller libraries\n/)
  end

  it "is whole in the JSON, where kinds add up to their rows and rows to the heap" do
    document = cli_json("heap", heaps.last, "--top", "1")
    rows = document[:libraries]

    expect(rows.sum { _1[:bytes] }).to eq(document[:total_bytes])
    expect(rows.map { _1[:contents].values.sum }).to eq(rows.map { _1[:bytes] })
    expect(rows.find { _1[:name] == "app" }[:holders].first).to include(path: "Audit::LOG[*].text", bytes: be > 4e6)
  end

  it "leads the page, where each class's libraries add up to its bytes" do
    classes = cli_json("heap", heaps.last, "--top", "2000", "--html", "heap.html")[:classes]
    html = File.read("heap.html")
    lists = html.scan(/Bytes by library.*?Objects by path/).map { _1.sub(/<details>.*/, "").scan(/(?<=value=")\d+/) }

    expect(html[%r{<h2>(.*?)</h2>}, 1]).to eq("Memory by library")
    expect(lists.map { _1.sum(&:to_i) }).to eq(classes.map { _1[:shallow_bytes] })
    expect(html).to match(%r{<summary>Audit::Entry</summary><h4>[^<]*</h4>(<[^>]*>){3}[^<]*</b>app</li></ul>})
  end

  it "folds the page's smaller libraries into a last row that lists them, and escapes their names" do
    folders = [*(1..29).map { "gems/gem#{_1}-1.0" }, "odd"].map { FileUtils.mkdir_p(_1).first }
    folders.each_with_index { |folder, at| File.write("#{folder}/a.rb", "TEXT#{at} = 'x' * #{(40 - at) * 10_000}") }
    run_ruby(<<~RUBY, *folders, chdir: Dir.pwd).check!
      Gem.loaded_specs["<b>"] = Gem::Specification.new("<b>", "1").tap { _1.full_gem_path = File.expand_path("odd") }
      ARGV.each { load File.expand_path("a.rb", _1) }
      HeapScope::Heap.capture.save_html("heap.html")
    RUBY
    sorted, foot = File.read("heap.html").match(%r{<tbody>(.*?)</tbody><tfoot>(.*?)</tfoot>}).captures

    expect(sorted.scan("<tr>").size).to eq(21)
    expect(foot).to match(%r{\d+ smaller libraries</summary>.*</b>gem29</li>.*</b>&lt;b&gt;</li>})
  end

  it "is one shared row for a dump and for the files of earlier versions, and the text and the page say why" do
    older = (1..3).to_h { ["#{Subprocess::ROOT}/src/format/saved/version-#{_1}.heap", /no table of libraries/] }
    released = Dir[File.join(Subprocess::ROOT, "spec/fixtures/released-1.0/**/*.heap")].fetch(0)

    { dumps.last => /A dump does not say which/, released => /does not record which/, **older }.each do |file, note|
      heap = HeapScope::Heap.load(file)

      expect(heap.libraries).to eq([{ name: "(shared)", bytes: heap.total_bytes, objects: heap.object_count }])
      expect([cli("heap", file, "--html", "heap.html").stdout, File.read("heap.html")]).to all(match(note))
    end
  end
end
