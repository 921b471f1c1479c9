# frozen_string_literal: true

module HeapScope
  # The finding codes. The core declares them, beside the detectors that raise them.
  module Diagnostics
    CODES = NativeJson.parse(Native.codes, freeze: true).to_h do |code|
      [code[:id], code.merge(default_severity: code[:default_severity].to_sym).freeze]
    end.freeze
  end
end
