# frozen_string_literal: true

# The commands that ask a live process, or read what one left.

agent = 'require "heapscope"; HeapScope::Agent.start'
# Each worker ends with its master, and says when it has done its work.
workers = lambda do |count|
  "ready, said = IO.pipe\npids = Array.new(#{count}) { fork { Work.call; said.puts; $stdin.read; exit! } }\n" \
    "pids.each { ready.gets }; at_exit { Process.waitall }"
end

%i[classes holders threads].each do |shape|
  row "capture", shape do
    serving("#{agent}; #{loading(shape)}; Work.call") { heapscope("capture", _1, "-o", "out.heap") }
  end
end

%i[threads files].each do |shape|
  row "capture", "#{shape}, --attach" do
    serving("#{loading(shape)}; Work.call") { heapscope("capture", _1, "--attach", "-o", "out.heap") }
  end
end

row "leaks", "holders, --pid" do
  serving("#{agent}; #{loading(:holders)}; Thread.new { loop { Work.call; sleep 0.2 } }") do |pid|
    heapscope("leaks", "--pid", pid, "--every", "0.2", "--samples", "4")
  end
end

small = "module Work; def self.call = @rows = Array.new(5000) { +'row' }; end"
row("memory", "workers") { serving("#{agent}; #{small}; #{workers[scaled(2)]}") { heapscope("memory", _1) } }
row("memory", :classes) { serving("#{agent}; #{loading(:classes)}; #{workers[2]}") { heapscope("memory", _1) } }
row("memory", "threads, --attach") { serving(loading(:threads)) { heapscope("memory", _1, "--attach") } }

recorded = <<~'RUBY'
  HeapScope::Recorder.start(dir: ARGV[0], every: 0.1)
  ballast = []
  until Dir["#{ARGV[0]}/*/capture-*"].size >= 4
    Work.call
    ballast << ("x" * (4 << 20))
    sleep 0.2
  end
RUBY

row "postmortem", :holders, page: "postmortem_page" do
  heapscope("postmortem", made("records") { ruby("#{loading(:holders)}\n#{recorded}", _1) }, "--html", "out.html")
end

row "leaks", "holders, a recorder's folder" do
  heapscope("leaks", made("records") { ruby("#{loading(:holders)}\n#{recorded}", _1) })
end

row "postmortem", "workers" do
  folder = made("workers") do |path|
    ruby("#{small}\n#{recorded}", path)
    Dir["#{path}/*"].product(words(3)) { |record, word| FileUtils.cp_r(record, "#{record}-#{word}") }
  end
  heapscope("postmortem", folder, "--html", "out.html")
end
