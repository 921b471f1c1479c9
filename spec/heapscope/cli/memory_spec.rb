# frozen_string_literal: true

RSpec.describe "The parts of RSS in heaps and commands", :glibc do
  let(:holding) { "#{LeakyExtension.loading}; Leaky.lose(60_000_000); TEXTS = Array.new(20_000) { 'x' * 1000 }" }
  let(:known_parts) do
    include(native: be_between(60_000_000, 72_000_000), ruby_objects: be_between(20_000_000, 32_000_000))
  end

  describe "a saved heap" do
    include_context "with the command line"

    it "has those of its capture, and `heap` shows them" do
      captured = ruby_json(<<~RUBY, chdir: Dir.pwd)
        #{holding}
        heap = HeapScope::Heap.capture.tap { _1.save("a.heap") }
        Leaky.lose(30_000_000)
        puts JSON.generate(heap.memory.to_h)
      RUBY
      memory = HeapScope::Heap.load("a.heap").memory

      expect(memory).to have_attributes(**captured.slice(:rss_bytes, :parts)).and have_attributes(parts: known_parts)
      expect(cli("heap", "a.heap").stdout).to include(memory.to_text)
      expect(cli_json("heap", "a.heap")).to include(memory: captured)
    end

    it "has none if it is a dump, or 1.0 saved it" do
      dumping = "require 'objspace'; File.open('dump.json', 'w') { ObjectSpace.dump_all(output: _1) }"
      run_ruby(dumping, chdir: Dir.pwd).check!

      ["dump.json", File.join(Subprocess::ROOT, "spec/fixtures/released-1.0/1.heap")].each do |path|
        expect(HeapScope::Heap.load(path).memory).to be_nil
        expect(cli("heap", path)).to have_attributes(status: 0, stdout: satisfy { !_1.include?("RSS is") })
      end
    end
  end

  describe "a running process" do
    include_context "with an agent"

    def rss_of(pid) = File.binread("/proc/#{pid}/status")[/^VmRSS:\s+(\d+)/, 1].to_i * 1024

    [[], ["--in-process"]].each do |flags|
      it "gives them to `#{["memory PID", *flags].join(" ")}`, and is left with no child" do
        with_app(holding) do |app|
          answer = cli_json("memory", app.pid.to_s, *flags)

          expect(answer).to include(pid: app.pid, pause_ms: be >= 0, parts: known_parts, unmeasured: [],
                                    rss_bytes: be_within(5).percent_of(rss_of(app.pid)))
          expect(answer[:parts].values.sum).to eq(answer[:rss_bytes])
          expect(cli("memory", app.pid.to_s, *flags))
            .to have_attributes(status: 0, stdout: /\ARSS is .*^  Native code's memory +6\d MB.*^The largest part/m)
          expect(children_of(app.pid)).to be_empty
        end
      end
    end

    it "gives its own, and not its child's, to a forked capture" do
      with_app(holding) do |app|
        expect(heap_of(app.pid).memory)
          .to have_attributes(rss_bytes: be_within(5).percent_of(rss_of(app.pid)), parts: known_parts)
      end
    end

    it "gives only what /proc tells, if it has no agent" do
      expect(cli("memory", Process.pid.to_s))
        .to have_attributes(status: 0, stderr: "", stdout: /PSS.*has no agent.*config.heapscope.agent = true/m)
    end
  end
end
