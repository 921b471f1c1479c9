# frozen_string_literal: true

# The commands that read saved heaps.

Bench::Interfaces::Shapes::COUNTS.each_key do |shape|
  row("heap", shape, page: "heap_page") { heapscope("heap", heaps(shape).last, "--html", "out.html") }
  row("leaks", shape) { heapscope("leaks", *heaps(shape), "--html", "out.html") }
end

%i[holders depth].each do |shape|
  row "heap", "#{shape}, --against", page: "heap_change_page" do
    heapscope("heap", heaps(shape).last, "--against", heaps(shape).first, "--html", "out.html")
  end
end

row("heap", "keys, --heapsnapshot") { heapscope("heap", heaps(:keys).last, "--heapsnapshot", "out.heapsnapshot") }
row("heap", "keys, --sqlite") { heapscope("heap", heaps(:keys).last, "--sqlite", "out.db") }

row "heap", "a dump of classes" do
  dump = made("classes.json") { |path| ruby(<<~RUBY, path) }
    require "objspace"; #{loading(:classes)}; Work.call
    File.open(ARGV[0], "w") { ObjectSpace.dump_all(output: _1) }
  RUBY
  heapscope("heap", dump)
end

%i[classes chain].each { |shape| row("why", shape) { heapscope("why", heaps(shape).last, "String") } }
