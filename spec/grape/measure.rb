# frozen_string_literal: true

# Measures a suite without heapscope, by a full GC at each change of file, and writes that to the file NOTES.
require "json"
require "objspace"
require_relative "each_example"

marks = []
mark = lambda do |file|
  GC.start
  marks << [file, GC.stat(:heap_live_slots), ObjectSpace.memsize_of_all]
end
finish = lambda do
  mark.call(nil)
  files = Hash.new(0)
  marks.each_cons(2) { |(file, _, before), (_, _, after)| files[file] += after - before }
  File.write(ENV.fetch("NOTES"), JSON.generate(objects: marks.last[1] - marks.first[1], files:))
end
EachExample.call(finish:) { |file| mark.call(file) unless marks.last&.first == file }
