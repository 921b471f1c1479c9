# frozen_string_literal: true

# Measures a suite without heapscope, and writes that to the file NOTES. A GC at each change of file gives each file
# generations of its own, and Ruby's dump has the generation and the size of each object that is left.
require "json"
require "objspace"
require "tempfile"
require_relative "each_example"

marks = []
mark = lambda do |file|
  GC.start(full_mark: marks.empty? || file.nil?)
  ObjectSpace.trace_object_allocations_start if marks.empty?
  marks << [file, GC.count, GC.stat(:heap_live_slots)]
end
finish = lambda do
  mark.call(nil)
  ObjectSpace.trace_object_allocations_stop
  files = Hash.new(0)
  Tempfile.create do |dump|
    ObjectSpace.dump_all(output: dump, since: marks.first[1]).flush
    File.foreach(dump.path, encoding: "BINARY") do |line|
      generation, bytes = line.match(/"generation":(\d+).*"memsize":(\d+)/)&.captures&.map(&:to_i)
      files[marks.reverse_each.find { |_, first| first <= generation }.first] += bytes if generation
    end
  end
  File.write(ENV.fetch("NOTES"), JSON.generate(objects: marks.last[2] - marks.first[2], files: files.except(nil)))
end
EachExample.call(scope: :context, finish:) { |file| mark.call(file) unless marks.last&.first == file }
