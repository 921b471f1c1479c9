# frozen_string_literal: true

require "zlib"

RSpec.describe "The lines of a live process", :hook do
  include_context "with an agent"

  let(:prelude) { <<~RUBY }
    Lines = HeapScope.const_get(:Lines)
    KEPT = []
    def show = 300.times { KEPT << ("s" * 1000) } # show
    def import = 900.times { KEPT << ("i" * 1000) } # import
    def work = HeapScope.trace("Posts#show") { show } && HeapScope.trace("ImportJob") { import }
    def hooks = TracePoint.stat.values.sum(&:first) - (RUBY_VERSION >= "3.2" && Thread.list.any?(&:name) ? 1 : 0) # The agent follows threads.
    def save(lines, index) = File.open("\#{index}.heap", "wb") { |file| lines.capture(file) }
  RUBY

  def program(source)
    File.write("app.rb", "#{prelude}HeapScope::Agent.start\n#{source}")
    ruby_json("load #{File.expand_path("app.rb").dump}", chdir: Dir.pwd)
  end

  def line(comment) = "app.rb:#{File.foreach("app.rb").find_index { _1.end_with?("# #{comment}\n") } + 1}"
  def report = HeapScope.leaks(Dir["*.heap"])
  def sites(holder) = holder.allocation_sites.to_h { |row| row.values_at(:site, :count) }
  def count_hooks = (skip "this Ruby does not count allocation hooks" if RUBY_VERSION >= "4")

  it "are summed over the windows of saved heaps, and divide the gain among the sources" do
    program("lines = Lines.new; 5.times { |at| lines.record if at.odd?; work; save(lines, at) }; p 1")
    holder, = report.holders

    expect(sites(holder)).to include(line("import") => 1800, line("show") => 600)
    expect(holder.sources).to match([{ name: "ImportJob", bytes: be_within(3).percent_of(3600 * 1041) },
                                     { name: "Posts#show", bytes: be_within(3).percent_of(1200 * 1041) }])
    expect([report.to_text, report.to_markdown, HeapScope::Report::HTML.render(report)]).to all(match(/From.*Import/m))
    expect(HeapScope::Report.load(report.save("report.json")).holders).to eq([holder])
    expect(saved_body("1.heap")).to include("app.rb").and(satisfy { !_1.include?(Dir.pwd) })
  end

  it "are estimated from a sample in a busy window, and follow a compaction" do
    program(<<~RUBY)
      lines = Lines.new
      4.times do |at|
        lines.record
        100_000.times { Object.new }
        30_000.times { KEPT << Object.new } # many
        10_000.times { KEPT << Object.new } # few
        GC.compact
        save(lines, at)
      end
      p 1
    RUBY
    expect(sites(report.holders.first))
      .to match(line("many") => be_within(5).percent_of(120_000), line("few") => be_within(10).percent_of(40_000))
  end

  it "have a hook only while a window is open, and never in the app's child" do
    count_hooks
    counts = program(<<~RUBY)
      one, other, counts = Lines.new, Lines.new, []
      [-> { 2.times { one.record } }, -> { other.record }, -> { save(one, 0) }, -> { other.pause }, -> { one.record }]
        .each { |step| step.call; counts << hooks }
      counts << Process.wait2(fork { Object.new; count = hooks; one.stop; exit!(count) }).last.exitstatus << hooks
      one.stop
      p counts << hooks
    RUBY
    expect(counts).to eq([1, 2, 1, 0, 1, 0, 1, 0])
  end

  it "say in the report why the hook was refused" do
    program(<<~RUBY)
      lines = Lines.new
      3.times do |at|
        ractor = Ractor.new { Ractor.receive }
        lines.record
        ractor.send(1)
        sleep 0.01 until Ractor.count == 1
        work
        save(lines, at)
      end
      p 1
    RUBY
    expect(report.limitations).to include(/3 captures had no lines, because another Ractor is running/)
    expect(report.holders).to match([have_attributes(path: "KEPT", sources: [], allocation_sites: [])])
  end

  it "raise a full disk's own error, and allow one capture at a time" do
    errors = program(<<~RUBY)
      #{large_heap}
      errors = [(File.open("/dev/full", "wb") { |file| Lines.new.capture(file) } rescue $!)]
      reader, writer = UNIXSocket.pair
      first = Thread.new { Lines.new.capture(writer) rescue $! }
      reader.wait_readable
      errors << (save(Lines.new, 0) rescue $!)
      reader.close
      errors << first.value << save(Lines.new, 0)
      puts JSON.generate(errors.map { |error| error.class.ancestors.map(&:name) })
    RUBY
    expect(errors).to match(%w[Errno::ENOSPC HeapScope::CapabilityError HeapScope::SnapshotError Float].map do
                              include(_1)
                            end)
  end

  describe "of a native leak" do
    def leak(eager:, bytes:) = program(<<~RUBY)
      #{LeakyExtension.loading}
      lines = Lines.new(eager: #{eager})
      6.times do |at|
        100.times { Leaky.lose(#{bytes}) } # lost
        busy = Array.new(200) { "x" * 20_000 }
        save(lines, at)
        busy.each(&:clear)
      end
      p 1
    RUBY

    def sampled = Dir["*.heap"].map { |path| saved_body(path).include?('{"counted"') }

    it "are sampled once it is suspect, beside memory that is only in flight" do
      leak(eager: false, bytes: 80_000)

      expect(sampled).to eq([false, false, false, true, true, true])
      expect(report.native_leaks).to match([have_attributes(library: "leaky", site: line("lost"),
                                                            bytes_per_cycle: be_within(10).percent_of(8_000_000))])
    end

    it "leave malloc alone until then, and put it back when they stop" do
      patched = program(<<~RUBY)
        #{LeakyExtension.loading}
        lines = Lines.new
        steps = [0, 0, 8 << 20].map { |bytes| -> { Leaky.lose(bytes); save(lines, 0) } } << -> { lines.stop }
        p(steps.map { |step| step.call; Leaky.malloc_address != Leaky.real_malloc_address })
      RUBY
      expect(patched).to eq([false, false, true, false])
    end

    it "are not sampled in a healthy process, unless it is eager" do
      expect([false, true].map { |eager| leak(eager:, bytes: 1) && sampled.count(true) }).to eq([0, 4])
    end
  end

  describe "for leaks --pid" do
    let(:app_source) { "#{prelude}trap(:USR1) { work; warn 'worked' }; trap(:USR2) { warn \"hooks \#{hooks}\" }" }

    def watch_work(app, *flags)
      result = watch(app.pid, "--json", "--samples", "4", *flags) do |index|
        Process.kill(:USR1, app.pid)
        app.await_output("worked", times: index + 1)
      end
      HeapScope::Report.from_h(JSON.parse(result.stdout))
    end

    def await_hooks(app, count)
      app.await("#{count} hooks") do
        asked = app.output.scan("hooks").size
        Process.kill(:USR2, app.pid)
        app.await_output(/hooks \d+\n/, times: asked + 1)
        app.output.end_with?("hooks #{count}\n")
      end
    end

    def with_window(app)
      UNIXSocket.open(socket_of(app.pid)) do |socket|
        ["watch 1", "record"].each { |request| socket.puts("heapscope/1 #{request}") || 2.times { socket.gets } }
        yield socket
      end
    end

    [[], ["--in-process"]].each do |flags|
      it "come with their sources, given #{flags}" do
        with_app(app_source) do |app|
          holder, = watch_work(app, *flags).holders

          expect(sites(holder)).to include(end_with(line("import")) => 2700)
          expect(holder.sources.map { _1[:name] }).to eq(%w[ImportJob Posts#show])
        end
      end
    end

    it "are left out with --no-lines" do
      with_app(app_source) do |app|
        expect(watch_work(app, "--no-lines").holders).to match([have_attributes(allocation_sites: [], sources: [])])
      end
    end

    it "are left out, with the reason, if the agent does not know the request" do
      with_app("#{app_source}; #{limit(:WATCH, "/(?!)/")}") do |app|
        expect(watch_work(app)).to have_attributes(
          verdict: :leaking, limitations: include(/No lines were recorded, because .* does not know this request/)
        )
      end
    end

    it "are recorded for one client at a time" do
      with_app(app_source) do |app|
        report = with_window(app) { watch_work(app) }
        expect(report).to have_attributes(verdict: :leaking, limitations: include(/another command is recording/))
      end
    end

    it "lose their hook when the client leaves" do
      count_hooks
      with_app(app_source) do |app|
        with_window(app) { await_hooks(app, 1) }
        await_hooks(app, 0)
        expect(app.output.lines.grep_v(/ready|hooks/)).to be_empty
      end
    end

    it "lose their hook when the client stalls, and then their watch" do
      count_hooks
      with_app("#{app_source}; #{limit(:WINDOW_LIMIT, 2)}; #{limit(:TIME_LIMIT, 0)}") do |app|
        with_window(app) do |socket|
          [1, 0].each { |count| await_hooks(app, count) }
          expect(outcome(socket)).to include(error: /silent for too long/)
        end
      end
    end
  end
end
