# frozen_string_literal: true

require "socket"

# Runs a program that has the agent, with a socket folder of its own, and talks to it as a client would.
RSpec.shared_context "with an agent" do
  include_context "with the command line"

  before do
    skip "a forked capture needs Linux" unless RUBY_PLATFORM.include?("linux")
    ENV["HEAPSCOPE_AGENT_DIR"] = File.expand_path("sockets")
  end

  let(:request) { "heapscope/1 capture\n" }
  # Its saved heap is more than a pipe and a socket hold, so the child lives for as long as the client does not read.
  let(:large_heap) { "ITEMS = Array.new(20_000) { Object.new }; PICKS = Array.new(600_000) { ITEMS.sample }" }

  # `setup` runs before the agent starts, and `main` after.
  def with_app(setup = "", main: "sleep", within: [])
    File.write("app.rb", "#{setup}\nHeapScope::Agent.start\nwarn 'ready'\n#{main}\n")
    with_server([*within, *Subprocess::RUBY, "-rheapscope", File.expand_path("app.rb")]) do |app|
      app.await_output("ready")
      yield app
    end
  end

  def limit(name, seconds)
    "require 'heapscope/production/agent/protocol'; " \
      "HeapScope.const_get(:AgentLink)::Protocol.class_eval { remove_const(:#{name}); const_set(:#{name}, #{seconds}) }"
  end

  def socket_of(pid) = File.join(ENV.fetch("HEAPSCOPE_AGENT_DIR"), "agent-#{pid}.sock")
  def capture(pid, *flags) = cli("capture", pid.to_s, "-o", "saved.heap", *flags)

  def heap_of(pid, *flags)
    expect(capture(pid, *flags)).to have_attributes(status: 0, stderr: "")
    HeapScope::Heap.load("saved.heap")
  end

  # Runs `leaks --pid`, with the block in place of each wait, so that the work between captures is fixed. It
  # runs while lines are recorded, except before the first capture.
  def watch(pid, *flags, &between)
    count = -1
    allow_any_instance_of(HeapScope::CLI.const_get(:Watch)).to receive(:idle_until)
    allow_any_instance_of(HeapScope::CLI.const_get(:Watch)).to receive(:wait_until) { between.call(count += 1) }
    cli("leaks", "--pid", pid.to_s, *flags)
  end

  def holders(result) = JSON.parse(result.stdout).fetch("holders").map { |holder| holder["path"] }

  # Zombies too.
  def children_of(pid)
    Dir.children("/proc").grep(/\A\d+\z/).map(&:to_i).select do |other|
      File.binread("/proc/#{other}/status").match?(/^PPid:\s+#{pid}$/)
    rescue Errno::ENOENT, Errno::ESRCH
      false
    end
  end

  # Asks for a capture and reads none of it. Yields the socket and the child's pid.
  def with_stalled_capture(app)
    UNIXSocket.open(socket_of(app.pid)) do |socket|
      socket.write(request)
      app.await("the heap to begin") { socket.wait_readable(0) }
      yield socket, children_of(app.pid).fetch(0)
    end
  end

  def outcome(socket) = JSON.parse(socket.read.b.lines.last[/\{.*/], symbolize_names: true)
end
