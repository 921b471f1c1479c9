# frozen_string_literal: true

RSpec.describe "A forked capture" do
  include_context "with an agent"

  it "sees what an in-process capture sees, other threads' locals included" do
    with_app(<<~RUBY) do |app|
      Item = Class.new
      KEPT = Array.new(700) { Item.new }
      filled = Queue.new
      Thread.new do
        Thread.current.name = "worker"
        Thread.current[:seen] = Array.new(300) { Item.new }
        batch = Array.new(200) { Item.new }
        filled.close
        sleep
      end
      filled.pop
    RUBY
      forked, here = [[], ["--in-process"]].map { |flags| heap_of(app.pid, *flags).paths_to("Item") }

      expect(forked.map { [_1.path, _1.count] }).to match([["KEPT[*]", 700], [/worker.*:seen/, 300], [/batch/, 200]])
      expect(forked).to eq(here)
      expect(children_of(app.pid)).to be_empty
    end
  end

  it "sees the same in a heap that is too wide for its queue, with collections that share or have variables" do
    with_app(<<~RUBY) do |app|
      Item = Class.new
      WIDE = Array.new(150_000) { [Item.new] }
      SHARED = Array.new(900) { Item.new }.drop(100)
      MARKED = Array.new(70) { Item.new }.tap { _1.instance_variable_set(:@mark, Item.new) }
      TABLE = Hash.new(Item.new).merge!(a: Item.new, b: Item.new).tap { _1.instance_variable_set(:@mark, Item.new) }
    RUBY
      forked, here = [[], ["--in-process"]].map { |flags| heap_of(app.pid, *flags).paths_to("Item") }

      expect(forked.to_h { [_1.path, _1.count] }).to include(
        "WIDE[*][*]" => 150_000, "SHARED[*]" => 900, "MARKED[*]" => 70, "MARKED.@mark" => 1, "TABLE[*]" => 2
      )
      expect(forked.sum(&:count)).to eq(150_975)
      expect(forked).to eq(here)
    end
  end

  it "in the middle of a lazy sweep, runs no free function, finalizer or exit hook in the child" do
    result = ruby_json(File.read(File.join(__dir__, "fixtures/lazy_sweep.rb")), chdir: Dir.pwd)

    expect(result).to include(state: "sweeping", unswept: be > 0, received: result[:sent], written: result[:sent])
    expect(File.readlines("ran.log", chomp: true).uniq).to match_array(%w[at_exit finalizer].map { "#{_1} in parent" })
    expect(HeapScope::Heap.load("saved.heap").object_count).to be > 300_000
  end

  it "works again and again beside threads that allocate and collect" do
    busy = "4.times { Thread.new { loop { Array.new(2000) { |i| { i => i.to_s } }; sleep 0.001 } } }"
    with_app("Item = Class.new; KEPT = Array.new(50) { Item.new }; #{busy}") do |app|
      expect(Array.new(10) { heap_of(app.pid).paths_to("Item").sum(&:count) }).to all(eq(50))
    end
  end

  it "gives the child one descriptor, no signal handler, and first place for the OOM killer" do
    with_app("#{large_heap}; trap(:TERM) { exit }; trap(:HUP, 'IGNORE'); LOG = File.open('log', 'w')") do |app|
      with_stalled_capture(app) do |_, child|
        signals = File.read("/proc/#{child}/status").scan(/^Sig(?:Cgt|Ign|Blk):\s+(\h+)/).flatten

        expect(Dir["/proc/#{child}/fd/*"].map { File.readlink(_1) }).to match([/\Apipe:/])
        expect(signals.map { _1.hex & 0x7fff_ffff }).to eq([0, 0, 0]) # The C library keeps the next two.
        expect(File.read("/proc/#{child}/oom_score_adj").to_i).to eq(1000)
        expect(Dir.children("/proc/#{child}/task").size).to eq(1)
      end
    end
  end

  { KILL: /SIGKILL, perhaps for lack of memory/, TERM: /signal 15/, SEGV: /signal 11/ }.each do |signal, reason|
    it "tells the client that SIG#{signal} ended the child, reaps it and carries on" do
      with_app(large_heap) do |app|
        with_stalled_capture(app) do |socket, child|
          Process.kill(signal, child)
          expect(outcome(socket)).to include(error: reason)
        end
        expect(children_of(app.pid)).to be_empty
        expect(capture(app.pid).status).to eq(0)
        expect(app.output).to eq("ready\n")
      end
    end
  end

  it "kills a child that hangs, at the time limit" do
    with_app("#{large_heap}; #{limit(:TIME_LIMIT, 3)}") do |app|
      with_stalled_capture(app) do |socket, child|
        Process.kill(:STOP, child)
        expect(outcome(socket)).to include(error: /time limit of 3 s/)
      end
      expect(children_of(app.pid)).to be_empty
    end
  end

  it "ends the child when its parent is killed" do
    with_app(large_heap) do |app|
      with_stalled_capture(app) do |_, child|
        Process.kill(:STOP, child) # So that the closed pipe cannot be what ends it.
        Process.kill(:KILL, app.pid)
        state = -> { File.exist?("/proc/#{child}") ? File.read("/proc/#{child}/status")[/^State:\s+(\w)/, 1] : "Z" }
        500.times { state.call == "Z" ? break : sleep(0.02) }
        expect(state.call).to eq("Z")
      end
    end
  end

  it "leaves the GC on or off, as it was" do
    each = "{ |state| GC.send(state); warn state; sleep 0.01 until File.exist?(state); warn GC.enable }"
    with_app(main: "%w[enable disable].each #{each}; sleep") do |app|
      { "enable" => "false", "disable" => "true" }.each do |state, was_disabled|
        app.await_output(state)
        heap_of(app.pid)
        File.write(File.join(app.dir, state), "")
        app.await_output(/#{state}\n\w+/)
        expect(app.output).to include("#{state}\n#{was_disabled}")
      end
    end
  end

  it "says why it cannot fork, and captures in-process only when asked" do
    # The client's socket takes one of the two descriptors that are left, and a pipe needs two.
    main = "all = []; (loop { all << File.open(File::NULL) } rescue all.pop(2).each(&:close))"
    with_app("Process.setrlimit(:NOFILE, 64)", main: "#{main}; warn 'full'; sleep") do |app|
      app.await_output("full")
      expect(capture(app.pid)).to have_attributes(status: 3, stderr: /cannot fork a child: Too many open.*--in-process/)
      expect(File).not_to exist("saved.heap")
      expect(capture(app.pid, "--in-process").status).to eq(0)
    end
  end

  it "is allowed in :production_safe mode, where an in-process capture is not" do
    with_app("HeapScope.config.mode = :production_safe") do |app|
      expect(capture(app.pid).status).to eq(0)
      expect(capture(app.pid, "--in-process")).to have_attributes(status: 3, stderr: /:production_safe mode forbids/)
    end
  end

  it "is refused beside another Ractor" do
    with_app("Ractor.new { sleep }") do |app|
      expect(capture(app.pid)).to have_attributes(status: 3, stderr: /2 Ractors are running/)
    end
  end
end
