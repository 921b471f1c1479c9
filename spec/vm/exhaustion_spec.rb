# frozen_string_literal: true

RSpec.describe "a process that runs out" do
  describe "of memory", if: RUBY_PLATFORM.include?("linux") do
    # Runs `call` in one child for each limit, and gives how each ended. The many names make many small allocations.
    # A child is left out if Ruby itself gave up, as it may in any program that makes an object at the limit.
    def outcomes(call, before: nil)
      ruby_json(<<~RUBY, timeout: 120)
        module Names; end
        HELD = ("Aaaa".."Zzzz").first(20_000).map do |name|
          Names.const_set(name * 4, Class.new).new.tap { _1.instance_variable_set(:@list, [name]) }
        end
        #{before}
        #{call} # Loads the files that it needs.
        #{before} # A heap keeps its paths, so this is a new one.
        spare_megabytes = [1, 10, 31, 33, 35, 42, 50, 56, 62, 76, 92, 2000]
        ends = spare_megabytes.filter_map do |spare|
          log = File.join(__dir__, "stderr")
          pid = fork do
            $stderr.reopen(log, "w").sync = true
            used = File.read("/proc/self/status")[/VmSize:\\s*(\\d+)/, 1].to_i << 10
            Process.setrlimit(:AS, used + (spare << 20))
            #{call}
            exit!(0)
          rescue HeapScope::Error, NoMemoryError => e
            exit!(e.message.include?("memory") && !GC.enable ? 10 : 11)
          end
          status = Process.wait2(pid).last
          next if File.binread(log).lines.first&.match?(/FATAL. failed to allocate memory|BUG. rb_darray_realloc/)

          { 0 => "answered", 10 => "raised" }.fetch(status.exitstatus, "\#{spare} MB: \#{status}")
        end
        puts JSON.generate(ends)
      RUBY
    end

    { "HeapScope::Heap.capture" => nil, "heap.top_retainers" => "heap = HeapScope::Heap.capture",
      "HeapScope.snapshot(mode: :deep)" => nil, "HeapScope.retention_test(cycles: 2) { nil }" => nil }
      .each do |call, before|
      it "gets an error from #{call} at any limit, or the answer" do
        expect(outcomes(call, before:).uniq).to contain_exactly("raised", "answered")
      end
    end

    # The limits lie around the point where the reserve and a thread's stack of 2 MB leave nothing for the thread.
    it "starts no thread that glibc would end it for" do
      statuses = ruby_json(<<~'RUBY', timeout: 120)
        run = HeapScope.const_get(:Native)::Run.new(nil, nil, nil, nil, true)
        ends = (1950..2350).step(8).map do |kilobytes|
          Process.wait2(fork do
            Process.setrlimit(:AS, (File.read("/proc/self/status")[/VmSize:\s*(\d+)/, 1].to_i + 32_768 + kilobytes) << 10)
            run.walk(nil, false, true)
          ensure
            exit!(0)
          end).last.exitstatus
        end
        puts JSON.generate(ends)
      RUBY

      expect(statuses).to all(eq(0))
    end
  end

  describe "of machine stack" do
    it "gets SystemStackError from a capture, and can make the next one" do
      found = ruby_json(<<~RUBY, timeout: 30)
        HeapScope::Heap.capture
        def dive
          [1].each { dive }
        rescue SystemStackError
          $count = HeapScope::Heap.capture.object_count
        end
        Fiber.new { dive }.resume
        GC.start
        puts JSON.generate(deep: $count, disabled: GC.enable, next: HeapScope::Heap.capture.object_count)
      RUBY

      expect(found).to match(deep: be > 1000, disabled: false, next: be > 1000)
    end

    { "an object" => "Object.new", "a module" => "Module.new", "an Array" => "[]" }.each do |name, owner|
      it "finds all that #{name} holds with too little to list its variables", if: RUBY_VERSION >= "3.2" do
        count = ruby_json(<<~RUBY)
          class Held; end
          OWNER = #{owner}
          50_000.times { OWNER.instance_variable_set("@held_\#{_1}", Held.new) }
          puts Fiber.new { HeapScope::Heap.capture }.resume.paths_to("Held").select { _1.path[/OWNER/] }.sum(&:count)
        RUBY

        expect(count).to eq(50_000)
      end
    end

    # With no hook at all, Ruby hangs or crashes if the stack ends while it takes another page of slots. So the
    # recursion begins on an empty page, and cannot fill it: the stack is the smallest that Ruby allows, and each "I"
    # adds a frame but no object.
    it "gets SystemStackError from recursion in C while sites are recorded, and is told that they are lost" do
      skip "this Ruby has no allocation hook" unless HeapScope::AllocationTracer.available?

      found = ruby_json(<<~'RUBY', env: { "RUBY_FIBER_MACHINE_STACK_SIZE" => "131072" }, timeout: 30)
        nested = "\x04\b#{"II[\x06" * 200_000}0"
        overflows = 0
        report = HeapScope.measure(track_allocations: true) do
          Fiber.new do
            GC.disable
            pages = GC.stat(:heap_eden_pages)
            [].itself while GC.stat(:heap_eden_pages) == pages
            Marshal.load(nested)
          rescue SystemStackError
            overflows += 1
          ensure
            GC.enable
          end.resume
        end
        puts JSON.generate(overflows:, report: report.to_json)
      RUBY

      expect(found).to match(overflows: 1, report: include("a stack was nearly full"))
    end
  end
end
