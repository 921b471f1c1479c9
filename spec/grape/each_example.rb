# frozen_string_literal: true

# Calls a block with the file of each example as it begins, and another after the last.
module EachExample
  # With the `scope` :context, RSpec calls it once for each group, before that group's own hooks.
  def self.call(scope: :example, finish: -> {}, &each)
    Dir.exist?("spec") ? rspec(each, finish, scope) : minitest(each, finish)
  end

  def self.rspec(each, finish, scope)
    require "rspec/core"
    RSpec.configuration.before(scope) { each.call(self.class.parent_groups.last.file_path.delete_prefix("./")) }
    RSpec.configuration.after(:suite) { finish.call }
  end

  def self.minitest(each, finish)
    require "minitest"
    hook = Module.new do
      define_method(:after_setup) do
        each.call(self.class.instance_method(name).source_location.first.delete_prefix("#{Dir.pwd}/"))
      end
    end
    Minitest::Test.include(hook)
    Minitest::SummaryReporter.prepend(Module.new { define_method(:report) { super().tap { finish.call } } })
  end
end
