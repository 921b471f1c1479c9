# frozen_string_literal: true

require_relative "../released"

count = 3000

# Each window has sixty random requests from three threads.
probe(:windows) do
  require_relative "../redmine/traffic"
  HeapScope.config.trace_rate = 1.0
  HeapScope.const_get(:Tracing)::RailsSpans.install
  app = HeapScope::Traces::Middleware.new(Rails.application)
  request = -> { app.call(Rack::MockRequest.env_for(Traffic.path(Random.new), "HTTP_HOST" => "localhost")).last.close }
  Array.new(6) do
    Array.new(3) { Thread.new { 20.times { request.call } } }.each(&:join)
    HeapScope.const_get(:Native)::Totals.take_window.dump
  end
end

# A window as 1.1 writes it, in which each span spells out its own lines.
spell_out = lambda do |text|
  file = JSON.parse(text)
  table = file.delete("lines")
  names = [nil, *table.delete("names")]
  counts, *columns = table.values.map { |column| column.split.map(&:to_i) }
  lines = columns.transpose.map do |site, app_site, class_name, weight, bytes|
    { site: names[site], app_site: names[app_site], class: names[class_name], weight:, bytes: }.compact
  end
  visit = lambda do |span|
    lines.shift(counts.shift).then { span["lines"] = _1 if _1.any? }
    span["children"]&.each(&visit)
  end
  file["endpoints"].each_value { |endpoint| [endpoint, endpoint["first"]].compact.each { visit.call(_1["spans"]) } }
  JSON.generate(file.merge("revision" => 2))
end

write = lambda do |folder, text, time|
  id = "#{Random.bytes(12).unpack1("H*")}-#{text[/"revision":(\d+)/, 1]}"
  name = "heapscope-#{time.getutc.strftime("%Y%m%dT%H%M%SZ")}-#{id}.window.json"
  File.write(File.join(folder, name), text.sub(/"period":\[.*?\]/, %("period":[#{time.to_f - 60},#{time.to_f}])))
end

# Each later load has a new window. Another thread notes the longest time that it could not run.
loads = <<~RUBY
  require "heapscope"
  HeapScope.config.trace_dir, *fresh = ARGV
  now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
  longest = 0
  Thread.new { loop { began = now.call; sleep 0.001; longest = [longest, now.call - began].max } }
  seconds = [nil, *fresh].map do |file|
    File.link(file, File.join(ARGV.first, File.basename(file))) if file
    began = now.call
    HeapScope::Traces::Dashboard.call("REQUEST_METHOD" => "GET").first == 200 or abort
    now.call - began
  end
  fresh.each { File.unlink(File.join(ARGV.first, File.basename(_1))) }
  puts seconds.first, seconds.drop(1).sort[fresh.size / 2], longest
RUBY

traces = lambda do |root, folder|
  began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  text = IO.popen([RbConfig.ruby, "#{root}/exe/heapscope", "traces", folder], &:read)
  abort "heapscope traces failed in #{root}" unless Process.last_status.success?
  [Process.clock_gettime(Process::CLOCK_MONOTONIC) - began, text]
end

# Each version reads the same requests and lines, as it would write them.
report do
  each_workload(%i[redmine]) do |workload|
    texts = measure(:windows, on: workload).drop(1)
    roots = [File.expand_path("../..", __dir__), Bench::Released.folder]
    now = Time.now
    Dir.mktmpdir do |dir|
      folders = [texts, texts.map(&spell_out)].map do |windows|
        folder, later = Array.new(2) { Dir.mktmpdir("traces", dir) }
        count.times { write.call(folder, windows[_1 % windows.size], now - (_1 * 28)) }
        3.times { write.call(later, windows.first, now) }
        [folder, *Dir["#{later}/*"]]
      end

      (ours, text), (theirs,), (on_theirs, same) =
        [[0, 0], [1, 1], [0, 1]].map { |root, files| traces.call(roots[root], folders[files].first) }
      abort "The two revisions of the same windows gave different traces." unless text == same
      compare "heapscope traces over #{count} windows / 1.1's", ours, theirs, target: 0.125
      puts "  the same over the files that 1.1 writes: #{(on_theirs / theirs).round(2)}"

      ours, theirs = roots.zip(folders).map do |root, paths|
        IO.popen([RbConfig.ruby, "-I#{root}/lib", "-e", loads, *paths], &:readlines).map(&:to_f)
      end
      compare "the dashboard's first load of those / 1.1's", ours[0], theirs[0], target: 0.125
      compare "a later load, with one new window / 1.1's", ours[1], theirs[1], target: 0.02
      check "the longest wait of another thread / Ruby's time slice", ours[2] / 0.1, target: 1.2
    end
  end
end
