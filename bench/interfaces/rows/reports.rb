# frozen_string_literal: true

# The commands that read saved reports and snapshots.

%i[holders classes].each do |shape|
  %w[text html markdown junit].each do |format|
    row("report", "#{shape}, as #{format}") { heapscope("report", report(shape), "--format", format) }
  end
end

%w[open findings suggest scorecard pack validate].each do |command|
  row(command, :holders) { heapscope(command, report(:holders)) }
end

row("table", :classes) { heapscope("table", report(:classes), "--top", "100000") }
row("baseline", :holders) { heapscope("baseline", "create", report(:holders)) }
row("compare", :holders) { heapscope("compare", baseline(:holders), report(:holders)) }
row("inspect", :classes) { heapscope("inspect", snapshots(:classes).last, "--top", "100000") }
%i[classes holders].each { |shape| row("diff", shape) { heapscope("diff", *snapshots(shape), "--html", "out.html") } }
row("flamegraph", :classes) { heapscope("flamegraph", snapshots(:classes).last, "--format", "speedscope") }

row "trends", "rows" do
  timeline = file("timeline.json") do
    JSON.generate(words(5000).map { { time: "2024-05-01T12:00:00Z", rss_bytes: 1, live_slots: 1, top_class: _1 } })
  end
  heapscope("trends", timeline)
end

%w[sessions history].each do |command|
  row command, "sessions" do
    made(".heapscope") { ruby(<<~RUBY) }
      require "fileutils"
      first = HeapScope.session("first").tap { |session| 5.times { session.measure { [] } } }
      #{scaled(100)}.times { FileUtils.cp("\#{first.dir}/meta.json", FileUtils.mkdir("\#{first.dir}-\#{_1}").first) }
    RUBY
    heapscope(command)
  end
end
