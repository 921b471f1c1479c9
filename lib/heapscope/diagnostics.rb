# frozen_string_literal: true

require "json"

module HeapScope
  # The finding codes. The core declares them, beside the detectors that raise them.
  module Diagnostics
    CODES = JSON.parse(Native.codes, symbolize_names: true, freeze: true).to_h do |code|
      [code[:id], code.merge(default_severity: code[:default_severity].to_sym).freeze]
    end.freeze
  end
end
