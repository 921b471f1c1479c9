# frozen_string_literal: true

module HeapScope
  # The files in a `trace_dir`, which the server writes and the readers read. Its classes load with their first user.
  module TraceStore; end
  private_constant :TraceStore
end
