# frozen_string_literal: true

module HeapScope
  class Report
    class Outline
      # The labelled lines of a test suite's report: how the heap grew, and who kept that.
      class SuiteNotes
        SHOWN = 5

        # `suite` is nil in any other report.
        def initialize(suite)
          @suite = suite
        end

        def rows
          return {} unless @suite

          Layout.filled("Heap" => heap, "Kept most" => files, Format.plain(@suite[:framework][:name]) => framework,
                        "Code" => code)
        end

        private

        def heap
          before, after = @suite[:bytes].values_at(:before, :after)
          objects = Format.count(@suite[:objects][:after] - @suite[:objects][:before], signed: true)
          "#{Format.bytes(before)} → #{Format.bytes(after)}: #{Format.bytes(after - before, signed: true)} " \
            "and #{objects} objects"
        end

        def files
          rows = @suite[:files].first(SHOWN).select { |file| file[:bytes].positive? }.map do |file|
            [Format.plain(file[:name]), Format.bytes(file[:bytes], signed: true),
             Format.plural(file[:examples], "example")]
          end
          Table.columns(rows, right: [1])
        end

        def code
          "#{Format.bytes(@suite[:code_bytes], signed: true)} in compiled code, and the classes that its calls last saw"
        end

        def framework
          bytes, examples = @suite[:framework].values_at(:bytes, :examples)
          "#{Format.bytes(bytes,
                          signed: true)} for its own records, or #{Format.bytes(bytes / [examples, 1].max)} an example"
        end
      end
      private_constant :SuiteNotes
    end
  end
end
