# frozen_string_literal: true

# Someone who reads the blog, known only by their address.
class Visitor
  attr_reader :address

  def initialize(address)
    @address = address
  end

  def ==(other) = other.is_a?(Visitor) && address == other.address
end
