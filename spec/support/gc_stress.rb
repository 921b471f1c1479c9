# frozen_string_literal: true

# With GC_STRESS=1, examples tagged :vm collect garbage at every allocation, which exposes any object that native code
# uses without the GC knowing.
if ENV["GC_STRESS"] == "1"
  RSpec.configure do |config|
    config.before(:example, :vm) { GC.stress = true }
    config.after(:example, :vm) { GC.stress = false }
  end
end
