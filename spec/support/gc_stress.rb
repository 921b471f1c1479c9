# frozen_string_literal: true

# With GC_STRESS=1, examples tagged :vm collect garbage at every allocation, which exposes any object that native code
# uses without the GC knowing. GC_STRESS=minor is far quicker, and exposes only the young ones.
if (stress = { "1" => true, "minor" => 0x01 }[ENV.fetch("GC_STRESS", nil)])
  RSpec.configure do |config|
    config.before(:example, :vm) { GC.stress = stress }
    config.after(:example, :vm) { GC.stress = false }
  end
end
