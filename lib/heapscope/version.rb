# frozen_string_literal: true

module HeapScope
  VERSION = "1.1.0"

  # The version of the JSON that snapshots and reports are saved as. New keys may be added within a version.
  SCHEMA_VERSION = 1
end
