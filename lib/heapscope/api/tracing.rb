# frozen_string_literal: true

# The module functions that trace requests.
module HeapScope
  class << self
    # Runs the block as one request to the endpoint `name`, and gives its value. Inside another trace it is a span.
    def trace(name, &)
      check_span(name, block_given?, "trace")
      Tracing.request(name, &)
    end

    # Runs the block as a part of the current trace, and gives its value. Outside a trace it only runs the block.
    def span(name, &)
      check_span(name, block_given?, "span")
      Tracing.span(name, &)
    end

    # This process's totals so far.
    def traces = Traces.new(Native::Totals.current)

    private

    def check_span(name, has_block, method_name)
      Arguments.block!(has_block, method_name)
      Arguments.reject!(:name, "a String or a Symbol", name) unless name in String | Symbol
    end
  end
end
