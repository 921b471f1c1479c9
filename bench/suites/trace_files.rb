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

write = lambda do |folder, text, time|
  name = "heapscope-#{time.utc.strftime("%Y%m%dT%H%M%SZ")}-#{Random.bytes(12).unpack1("H*")}-2.window.json"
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

report do
  each_workload(%i[redmine]) do |workload|
    texts = measure(:windows, on: workload).drop(1)
    roots = [File.expand_path("../..", __dir__), Bench::Released.folder]
    Dir.mktmpdir do |dir|
      folder, later = %w[traces later].map { File.join(dir, _1).tap { |path| Dir.mkdir(path) } }
      count.times { write.call(folder, texts[_1 % texts.size], Time.now - (_1 * 28)) }
      3.times { write.call(later, texts.first, Time.now) }

      seconds = roots.map do |root|
        began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        system(RbConfig.ruby, "#{root}/exe/heapscope", "traces", folder, out: File::NULL, exception: true)
        Process.clock_gettime(Process::CLOCK_MONOTONIC) - began
      end
      compare "heapscope traces over #{count} windows / 1.1's", *seconds, target: 0.125

      ours, theirs = roots.map do |root|
        IO.popen([RbConfig.ruby, "-I#{root}/lib", "-e", loads, folder, *Dir["#{later}/*"]], &:readlines).map(&:to_f)
      end
      compare "the dashboard's first load of those / 1.1's", ours[0], theirs[0], target: 0.125
      compare "a later load, with one new window / 1.1's", ours[1], theirs[1], target: 0.02
      check "the longest wait of another thread / Ruby's time slice", ours[2] / 0.1, target: 1.2
    end
  end
end
