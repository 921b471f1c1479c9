# frozen_string_literal: true

RSpec.describe "The memory that a forked capture takes" do
  include_context "with an agent"

  def read(path)
    File.read(path)
  rescue Errno::ENOENT, Errno::ESRCH
    ""
  end

  def kilobytes(pid, name) = read("/proc/#{pid}/smaps_rollup")[/^#{name}:\s+(\d+)/, 1].to_i

  # The most that the app has gained, together with what its child does not share.
  def megabytes_added(pid, &block)
    before = kilobytes(pid, "Anonymous")
    work = Thread.new(&block)
    peaks = []
    until work.join(0.005)
      children = Dir["/proc/#{pid}/task/*/children"].flat_map { read(_1).split }
      children.each { peaks << (kilobytes(_1, "Private_Dirty") + kilobytes(pid, "Anonymous") - before) }
    end
    peaks.max / 1024
  end

  holes = lambda do |count, bytes, one_in|
    "ALL = Array.new(#{count}) { 'x' * #{bytes} }; KEPT = ALL.each_slice(#{one_in}).map(&:first); ALL.clear"
  end

  # A graph of each of these takes over 50 MB, or else sorting the holes would have that much copied.
  { "many small objects" => "KEPT = Array.new(1_200_000) { [+'a'] }",
    "one long list" => "KEPT = 2_000_000.times.inject(nil) { |rest, _| [rest] }",
    "vast collections that share a buffer or have a variable" =>
      "SHARED = Array.new(4_000_000, Object.new).drop(1); " \
      "MARKED = Array.new(4_000_000, Object.new).tap { _1.instance_variable_set(:@mark, 1) }",
    "large holes in malloc's memory" => holes.call(120_000, 900, 2),
    "small holes in malloc's memory" => holes.call(1_000_000, 60, 10) }.each do |shape, setup|
    it "is at most 32 MB for an idle process with #{shape}" do
      with_app(main: "#{setup}; GC.start; warn 'idle'; sleep") do |app|
        app.await_output("idle")
        added = megabytes_added(app.pid) do
          expect(UNIXSocket.open(socket_of(app.pid)) { |socket| socket.write(request) && outcome(socket) })
            .to include(:pause_seconds)
        end
        expect(added).to be <= 32
      end
    end
  end

  [1, 2].each do |version|
    describe "in a container with cgroup v#{version}" do
      it "is refused while there is no room" do
        with_app(within: container(version, 915)) do |app|
          reason = /no room for a child that needs about \d+ MB: the container uses 915 MB of 1 GB.* last 102 MB/
          expect([capture(app.pid), cli("memory", app.pid.to_s)]).to all(have_attributes(status: 3, stderr: reason))
          expect(File).not_to exist("saved.heap")

          container_uses(890)
          expect(capture(app.pid).status).to eq(0)
        end
      end

      it "is given up if the room runs out while the child works" do
        with_app(large_heap, within: container(version, 500)) do |app|
          with_stalled_capture(app) do |socket, _|
            container_uses(930)
            app.await("the child to go") { children_of(app.pid).empty? }
            expect(outcome(socket)).to include(refused: true, error: /stopped because memory ran short.*930 MB of 1 GB/)
          end
          expect(app.output).to eq("ready\n")
        end
      end

      it "is not spent on a trial of the allocator while there is no room" do
        children_time = "HeapScope.memory; puts File.read('/proc/self/stat').split[10]" # Their page faults.
        faults = [500, 950].map { run_ruby(children_time, within: container(version, _1)).check!.stdout.to_i }
        expect(faults[0] - faults[1]).to be > 5
      end
    end
  end
end
