# frozen_string_literal: true

module Bench
  module Interfaces
    # Programs that are large in one way each. `Work.call` leaks in that way.
    module Shapes
      # How many each has in the small input.
      COUNTS = { classes: 150, holders: 40, globals: 40, callees: 20, chain: 2000, depth: 100, threads: 30, files: 100,
                 names: 500, blocks: 70, keys: 3000 }.freeze

      class << self
        # The program's files by name. The first loads the others.
        def of(shape, words)
          definitions, work, others = send(shape, words)
          { "program.rb" => "#{definitions}\nmodule Work; def self.call\n#{work}\nnil; end; end\n", **others.to_h }
        end

        # Without digits, because heapscope folds names that differ only in those.
        def words(count) = Array.new(count) { _1.to_s(10).tr("0-9", "bcdfghjkmn").prepend("qa") }

        private

        def lines(words, &) = words.map(&).join("\n")
        def adder(word, list) = "module #{word.capitalize}; def self.add = 60.times { #{list} << +'row' }; end"
        def each_call(words) = lines(words) { "#{_1.capitalize}.add" }

        def classes(words)
          ["KEPT = []\n#{lines(words) { "class #{_1.capitalize}; def initialize = @#{_1} = +'a'; end" }}",
           lines(words) { "60.times { KEPT << #{_1.capitalize}.new }" }]
        end

        def holders(words) = modules(words) { "(@#{_1} ||= [])" }
        def globals(words) = modules(words) { "($#{_1} ||= [])" }

        # One method names every holder.
        def callees(words) = [holders(words).first, each_call(words)]

        def modules(words)
          ["ALL = []\n#{lines(words) { "#{adder(_1, yield(_1))}; ALL << #{_1.capitalize}" }}", "ALL.each(&:add)"]
        end

        def chain(words)
          ["Link = Struct.new(:before, :note)\nmodule Log; class << self; attr_accessor :last; end; end",
           "#{words.size * 5}.times { Log.last = Link.new(Log.last, [+'note']) }"]
        end

        # No class or variable comes twice on the way down, so the path cannot be folded.
        def depth(words)
          levels = lines(words) do |word|
            "class #{word.capitalize}; def initialize(it) = @#{word} = it; def push(row) = @#{word}.push(row); end"
          end
          ["#{levels}\nTOP = [#{words.map(&:capitalize).join(", ")}].reduce([]) { _2.new(_1) }",
           "200.times { TOP.push(+'row') }"]
        end

        def threads(words)
          [<<~RUBY, "INBOXES.each { _1 << true }.each { DONE.pop }"]
            DONE = Queue.new
            INBOXES = %i[#{words.join(" ")}].map do |name|
              inbox = Queue.new
              add = -> { (Thread.current[name] ||= []).concat(Array.new(60) { +"row" }).size }
              Thread.new { DONE << add.call while inbox.pop }.name = name.to_s
              inbox
            end
          RUBY
        end

        def files(words)
          others = words.to_h { ["#{_1}.rb", adder(_1, "KEPT")] }
          ["KEPT = []\n#{lines(words) { "require_relative '#{_1}'" }}", each_call(words), others]
        end

        def names(words)
          long = "long_name_" * (words.size / 10)
          holders(words(20).map { "#{_1}_#{long}" })
        end

        def blocks(words)
          ["HOOKS = []\n#{lines(words) { "def #{_1}(#{_1}_rows) = HOOKS << -> { #{_1}_rows }" }}",
           lines(words) { "20.times { #{_1}([+'row']) }" }]
        end

        def keys(words)
          ["INDEX = {}", "#{words.size * 2}.times { INDEX[INDEX.size.to_s] = { tags: [(_1 % 500).to_s * 30] } }"]
        end
      end
    end
  end
end
