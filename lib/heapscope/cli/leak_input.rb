# frozen_string_literal: true

module HeapScope
  class CLI
    # Tells what the arguments of `leaks` are: one script, one pid, heaps, or folders of the recorder's.
    module LeakInput
      KINDS = "one Ruby script, one pid, two or more heaps, or a recorder's folder"
      ALONE = "this is not a Ruby script (a .rb file, or one with a #! line for ruby). If it is a heap, add later " \
              "ones to see what grows, or run `heapscope heap` to see what fills it"

      class << self
        # `pid` is the value of --pid. Gives :script, :pid, :heaps or :records.
        def kind(words, pid)
          kinds = [*([["--pid #{pid}", :pid]] if pid), *words.map { [_1, kind_of(_1)] }]
          raise UsageError, "leaks needs #{KINDS}; see `heapscope help leaks`" if kinds.empty?

          (first, kind), *rest = kinds
          check_rest(first, kind, rest)
          kind == :heaps && rest.empty? ? refuse_alone(first) : kind
        end

        private

        def name(word) = Format.plain(word)

        def check_rest(first, kind, rest)
          other, = rest.find { |_, its| its != kind || (kind in :script | :pid) }
          raise UsageError, "give #{name(first)} or #{name(other)}, not both: leaks takes #{KINDS}" if other
        end

        def kind_of(word)
          return number(word) if FileKind.number?(word)
          return :records if File.directory?(word)

          FileKind.of(word) == :script ? :script : :heaps
        end

        def number(word)
          return :pid unless File.exist?(word)

          raise UsageError, "#{word} may be a pid or the file of that name; write --pid #{word} or ./#{word}"
        end

        def refuse_alone(path)
          raise UsageError, "#{name(path)} does not exist; leaks takes #{KINDS}" unless File.exist?(path)

          File.binread(path, 0) if File.file?(path) # It may be a script that this user cannot read.
          advice = FileKind.advice(path, [:heap])
          raise UsageError, "#{name(path)}: #{advice || ALONE}"
        end
      end
    end
    private_constant :LeakInput
  end
end
