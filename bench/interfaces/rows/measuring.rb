# frozen_string_literal: true

# The commands that run the user's code.

outputs = %w[-o out.json --html out.html]

Bench::Interfaces::Shapes::COUNTS.each_key do |shape|
  row "retention", shape, page: "leak_page" do
    heapscope("retention", "--file", work(shape), "--cycles", "4", *outputs)
  end
end

row("leaks", "holders, a script") { heapscope("leaks", work(:holders), "--cycles", "4", *outputs) }

%i[classes holders files].each do |shape|
  row("measure", shape) { heapscope("measure", "--file", work(shape), "--track-allocations", *outputs) }
end

row("probe", :globals) { heapscope("probe", "--file", work(:globals), "--mode", "deep") }
row("snapshot", :files) { heapscope("snapshot", "--file", work(:files), "--track-allocations", "-o", "out.json") }

%w[monitor watch].each do |command|
  row command, :classes do
    heapscope(command, "-e", "#{loading(:classes)}; Work.call; sleep 0.3", "--interval", "0.1", *outputs)
  end
end

row("overhead", :classes) { heapscope("overhead", "--config", work(:classes), "--mode", "deep") }

row "retention", "patterns to ignore" do
  config = file("ignore.yml") { "ignore_patterns: [#{words(100).map { "#{_1}z" }.join(", ")}]" }
  heapscope("retention", "--file", work(:classes), "--cycles", "4", "--config", config)
end

%i[holders chain threads files].each do |shape|
  row "run", shape, page: "run_page" do
    heapscope("run", *outputs, "--", RbConfig.ruby, "-e", "#{loading(shape)}; 8.times { Work.call }")
  end
end

row "run", "processes" do
  heapscope("run", *outputs, "--", RbConfig.ruby, "-e", "#{scaled(3)}.times { Process.wait(fork { 'x' * 9e6 }) }")
end
