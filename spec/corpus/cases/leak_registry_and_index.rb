# frozen_string_literal: true

# One call adds to a list and to two indexes of it. That is one leak.
module Widgets
  Widget = Struct.new(:name)
  @all = []
  @by_name = {}
  @positions = {}

  def self.register(name)
    widget = Widget.new(name) # leaks
    @positions[name] = @all.size
    @all << (@by_name[name] = widget)
  end
end

serial = 0

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\AWidgets\.@(all|by_name|positions)\z/,
  work: -> {
    50.times { Widgets.register("widget #{serial += 1}") }
    nil
  }
}.freeze
