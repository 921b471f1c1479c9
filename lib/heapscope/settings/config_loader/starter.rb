# frozen_string_literal: true

module HeapScope
  module ConfigLoader
    # A config file to start from. Every setting is commented out, so the file never pins a default.
    module Starter
      INTRODUCTION = "# Settings for heapscope, each shown with its default. Uncomment one to change it."
      RUBY_ONLY = %i[callable logger].freeze

      class << self
        def text(extension)
          case extension
          when ".rb" then "#{INTRODUCTION}\nHeapScope.configure do |config|\n#{ruby_lines.join("\n")}end\n"
          when ".json" then %({\n  "heapscope": {}\n}\n)
          else "#{INTRODUCTION}\nheapscope:\n#{yaml_lines.join("\n")}"
          end
        end

        private

        def ruby_lines = SETTINGS.values.map { lines(_1, "config.#{_1.name} = #{_1.default.inspect}") }

        def yaml_lines
          SETTINGS.values.reject { RUBY_ONLY.include?(_1.type) }.map { lines(_1, "#{_1.name}: #{yaml(_1.default)}") }
        end

        def lines(setting, assignment) = "  # #{setting.description}\n  # #{assignment}\n"

        def yaml(value)
          case value
          when nil then "null"
          when Array then "[#{value.map { |pattern| "'#{pattern.source}'" }.join(", ")}]"
          else value.to_s
          end
        end
      end
    end
    private_constant :Starter
  end
end
