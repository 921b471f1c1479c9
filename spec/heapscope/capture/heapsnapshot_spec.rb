# frozen_string_literal: true

RSpec.describe "The export for Chrome DevTools" do
  include_context "with the command line"
  include_context "with heap files"

  def log_of(heap) = heap.top_retainers.find { |row| row.class_name == "Array" && row.path.start_with?("Audit") }

  it "has a live heap's names, total and retained sizes, while a stack and an inline cache hold the leak too" do
    ours = ruby_json(<<~'RUBY', path = File.expand_path("live.heapsnapshot"))
      class Cart
        def initialize = @items = ["private" * 99]
        ALL = Array.new(2_000) { ["private-#{_1}", new] }.to_h
      end
      Thread.new { Cart::ALL.each_value { sleep } }.then { |thread| Thread.pass until thread.stop? }
      heap = HeapScope::Heap.capture
      heap.save_heapsnapshot(ARGV[0])
      puts JSON.generate([heap.total_bytes, heap.top_retainers.find { _1.path == "Cart::ALL" }.retained_bytes])
    RUBY
    file = HeapSnapshot.new(path)
    all = file.follow(file.index("(GC roots)"), "Object", "Cart", "ALL")

    expect([file.reached_bytes, file.retained_bytes(all)]).to eq(ours).and all(be > 1_400_000)
    expect([%w[keys[*]], %w[[*] @items], %w[[*] class]].map { file.nodes[file.follow(all, *_1)].name })
      .to eq(["String", "Array", "<Class Cart>"])
    expect(File.binread(path)).not_to match(/private(private|-\d)/)
  end

  { "a saved heap" => :heaps, "a dump" => :dumps }.each do |kind, files|
    it "is made by the command from #{kind}" do
      source = public_send(files).last
      expect(cli("heap", source, "--heapsnapshot", "out/a.heapsnapshot"))
        .to have_attributes(status: 0, stdout: /RETAINED/, stderr: "Saved out/a.heapsnapshot\n")

      file = HeapSnapshot.new("out/a.heapsnapshot")
      log = file.nodes.index { |node| node.name == "Array" && node.edges.size == 4_001 }
      expect(file.retained_bytes(log)).to eq(log_of(HeapScope::Heap.load(source)).retained_bytes)
      expect(file.nodes.count { |node| node.name == "Audit::Entry" }).to eq(4_000)
      expect(File.binread("out/a.heapsnapshot")).not_to include("private ")
    end
  end

  it "does not replace the heap that it is made from" do
    FileUtils.cp(heaps.last, "app.heap")

    expect(cli("heap", "app.heap", "--heapsnapshot", "./app.heap")).to be_refused(/would overwrite the input/)
    expect(FileUtils.identical?(heaps.last, "app.heap")).to be(true)
  end

  it "leaves the old file and no other when the disk fills part of the way" do
    Dir.mkdir("out")
    File.write(path = File.expand_path("out/old.heapsnapshot"), "old")
    result = run_ruby(<<~RUBY, path)
      LIST = Array.new(200_000) { Object.new }
      trap("XFSZ", "IGNORE")
      Process.setrlimit(:FSIZE, 3 << 20)
      HeapScope::Heap.capture.save_heapsnapshot(ARGV[0])
    RUBY

    expect(result.stderr).to include("cannot write #{path}", "EFBIG")
    expect([Dir.children("out"), File.read(path)]).to eq([["old.heapsnapshot"], "old"])
  end

  it "writes the same to a pipe, and returns the path" do
    heap = HeapScope::Heap.load(heaps.first)
    File.mkfifo("pipe")
    reader = Thread.new { File.binread("pipe") }

    expect(%w[pipe file].map { |path| heap.save_heapsnapshot(path) }).to eq(%w[pipe file])
    expect(reader.value == File.binread("file")).to be(true)
  end
end
