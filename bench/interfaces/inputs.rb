# frozen_string_literal: true

require "fileutils"
require_relative "shapes"
require_relative "shell"

module Bench
  module Interfaces
    # A Shell with the inputs of one size. Each is made when a row first asks for its path.
    class Inputs < Shell
      CYCLES = 4

      def initialize(folder, factor)
        super(FileUtils.mkdir_p(folder).first)
        @factor = factor
      end

      # A number that is `count` in the small input.
      def scaled(count) = (count * @factor).ceil
      def words(count) = Shapes.words(scaled(count))

      def program(shape)
        made("#{shape}/program.rb") do
          Shapes.of(shape, words(Shapes::COUNTS.fetch(shape))).each { |name, text| write("#{shape}/#{name}", text) }
        end
      end

      # Ruby code that loads the shape, and a file whose every run is one cycle of it.
      def loading(shape) = "require #{program(shape).dump}"
      def work(shape) = file("#{shape}/work.rb") { "#{loading(shape)}\nWork.call\n" }

      def heaps(shape)
        folder = made("#{shape}/heaps") { |path| ruby(<<~RUBY) }
          #{loading(shape)}
          #{CYCLES + 1}.times { Work.call; HeapScope::Heap.capture.save("#{path}/\#{_1}.heap") }
        RUBY
        Dir["#{folder}/*.heap"]
      end

      def snapshots(shape)
        folder = made("#{shape}/snapshots") { |path| ruby(<<~RUBY) }
          #{loading(shape)}
          HeapScope::AllocationTracer.start!
          2.times { Work.call; GC.start; HeapScope.snapshot(mode: :deep).save("#{path}/\#{_1}.json") }
        RUBY
        Dir["#{folder}/*.json"]
      end

      def report(shape)
        made("#{shape}/report.json") { heapscope("retention", "--file", work(shape), "--cycles=#{CYCLES}", "-o", _1) }
      end

      def baseline(shape) = made("#{shape}/baseline.json") { heapscope("baseline", "create", report(shape), "-o", _1) }

      # The block makes it, unless it is there.
      def made(name) = File.join(@folder, name).tap { yield _1 unless File.exist?(_1) }
      def file(name) = made(name) { write(name, yield) }

      def write(name, text)
        FileUtils.mkdir_p(File.dirname(path = File.join(@folder, name)))
        File.write(path, text)
      end
    end
  end
end
