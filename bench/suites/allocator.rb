# frozen_string_literal: true

# Each piece of HS011's advice, against the same program without it. Eight threads take turns to build an export.
EXAMPLE = <<~RUBY
  require ARGV.shift
  random = Random.new(1)
  kept = []
  inboxes = Array.new(8) { Queue.new }
  done = Queue.new
  export = -> { Array.new(10_000) { "x" * random.rand(200..6000) }.each_slice(500) { kept << _1.last[0, 200].b } }
  inboxes.each { |inbox| Thread.new { done << export.call.clear while inbox.pop } }
  (inboxes * 3).each { |inbox| (inbox << true) && done.pop && GC.start }
  Leaky.trim if ARGV.first
  sleep 3
  puts File.read("/proc/self/status")[/^VmRSS:(.*)kB/, 1]
RUBY
JEMALLOC = { "LD_PRELOAD" => "libjemalloc.so.2" }.freeze

require_relative "../../spec/support/leaky_extension"

megabytes = lambda do |env, *arguments|
  Integer(IO.popen(env, [RbConfig.ruby, "-e", EXAMPLE, LeakyExtension.path, *arguments], &:read)) / 1024.0
end

report do
  glibc, jemalloc = [{}, JEMALLOC].map { |env| megabytes.call(env) }
  tuned = megabytes.call(JEMALLOC.merge("MALLOC_CONF" => "dirty_decay_ms:1000,background_thread:true"))
  { "MALLOC_ARENA_MAX=2" => [megabytes.call({ "MALLOC_ARENA_MAX" => "2" }), glibc],
    "malloc_trim" => [megabytes.call({}, "trim"), glibc], "jemalloc and MALLOC_CONF" => [tuned, glibc],
    "MALLOC_CONF, on jemalloc" => [tuned, jemalloc] }.each do |advice, (with, without)|
    check "RSS with #{advice} / without", with / without, target: 0.8, detail: "#{with.round} MB / #{without.round} MB"
  end
end
