# frozen_string_literal: true

# Runs a leak hunt in a fresh process, whose heap holds nothing of RSpec's.
module Hunts
  # `work` is given `cycle`, from 0. `after` is one more value to give back, and may read `report`.
  def hunted(setup, work, options = "cycles: :auto", after: "nil", **process)
    ruby_json(<<~RUBY, **process)
      #{setup}
      report = HeapScope.retention_test(#{options}) { |cycle| #{work} }
      puts JSON.generate(verdict: report.verdict, cycles: report.metadata[:cycles], text: report.to_s, after: (#{after}),
                         holders: report.holders.map(&:path), set_aside: report.set_aside.map(&:path),
                         codes: report.findings.map(&:code), limits: report.limitations.join(" "))
    RUBY
  end
end

RSpec.configure { |config| config.include Hunts }
