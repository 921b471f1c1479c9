# frozen_string_literal: true

# An example tagged :yjit starts programs with YJIT on. It is skipped on a Ruby that was built without it.
RSpec.configure do |config|
  available = nil
  config.before(:example, :yjit) do
    available = run_command(RbConfig.ruby, "--yjit", "-e", "RubyVM::YJIT").success? if available.nil?
    skip "this Ruby has no YJIT" unless available
  end
end
