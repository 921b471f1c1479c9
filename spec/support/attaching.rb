# frozen_string_literal: true

# Runs a program that has never loaded heapscope, and attaches to it. The command has a process of its own, because
# this one's wait for the program would be told of the program's stops.
RSpec.shared_context "with a plain program" do
  include_context "with the command line"

  before do
    skip "attaching needs Linux" unless RUBY_PLATFORM.include?("linux")
    scope = Dir["/proc/sys/kernel/yama/ptrace_scope"].sum { File.read(_1).to_i }
    skip "Yama lets only root attach here" unless scope.zero? || (Process.euid.zero? && scope < 3)
  end

  # It ends by itself at 2 GB.
  let(:leak) { "module Audit; LOG = []; end\n12_000.times { 20.times { Audit::LOG << ('x' * 9000) }; sleep 0.01 }" }

  # `setup` runs before it says that it is ready, and `main` after.
  def with_program(setup = "", main: "sleep", within: [], ruby: [RbConfig.ruby], env: {})
    File.write("app.rb", "#{setup}\nwarn 'ready'\n#{main}\n")
    with_server([*within, *ruby, File.expand_path("app.rb")], env:) do |app|
      app.await_output("ready")
      yield app
    end
  end

  def memory_of(pid) = heapscope("memory", pid.to_s, "--attach")
  def be_an_answer = have_attributes(status: 0, stderr: "", stdout: /^  Ruby objects/)
  def be_turned_down(cause) = have_attributes(status: 3, stdout: "", stderr: /\Aheapscope: [^\n]*#{cause}[^\n]*\n\z/)

  def leaks_of(pid, *flags)
    result = heapscope("leaks", "--pid", pid.to_s, "--attach", "--every", "0.5", "--samples", "4", "--json", *flags)
    expect(result.stderr).to eq("")
    JSON.parse(result.stdout, symbolize_names: true)
  end

  # Runs Ruby in a process of its own, where `connect` attaches and gives the socket.
  def attacher(pid, source)
    [*Subprocess::RUBY, "-rheapscope", "-rheapscope/production/attach", "-e", <<~RUBY]
      define_method(:connect) { HeapScope.const_get(:Attach).connect(#{pid}) }
      #{source}
    RUBY
  end

  def children_of(pid) = Dir["/proc/#{pid}/task/*/children"].flat_map { File.read(_1).split.map(&:to_i) }
  def status_of(pid, field) = File.read("/proc/#{pid}/status")[/^#{field}:\s*(.*)/, 1]

  def sockets_of(pid)
    Dir["/proc/#{pid}/fd/*"].filter_map do |link|
      File.readlink(link)[/\A(?:socket|.memfd).*/]
    rescue Errno::ENOENT
      nil # It has just been closed.
    end
  end

  # The addresses of each mapping whose line matches.
  def mappings(pid, pattern)
    File.readlines("/proc/#{pid}/maps").grep(pattern).map { Range.new(*_1[/\S+/].split("-").map(&:hex), true) }
  end

  # The words in the data of Ruby and the C library that point into heapscope's code.
  def slots_of_ours(pid)
    ours = mappings(pid, /r-xp.*memfd:heapscope/).fetch(0)
    mappings(pid, / r.-p (?!0+ ).*(?:libruby|libc\.so)/).sum do |range|
      File.binread("/proc/#{pid}/mem", range.size, range.first).unpack("Q*").count { ours.cover?(_1) }
    end
  end
end
