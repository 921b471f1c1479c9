# frozen_string_literal: true

require_relative "sums"

abort "it has heapscope" if defined?(HeapScope)
run ->(env) { [200, {}, [Soak::Sums.of(Integer(env["QUERY_STRING"]))]] }
